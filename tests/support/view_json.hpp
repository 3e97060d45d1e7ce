#pragma once

#include "analysis/phases/phases.hpp"
#include "report/views.hpp"
#include "support/json.hpp"

#include <sstream>

namespace memsample::test {

/// A view as scripts get it.
inline Json view_json(const Profile& profile, std::string_view view, Query query = {}) {
    resolve_selection(query.selection, profile, {});
    std::ostringstream out;
    write_json(out, run_view(find_view(view), profile, query, {}));
    return Json::parse(out.str());
}

/// What `memsample report` prints, with no line broken.
inline std::string first_screen(const Profile& profile, const Query& query = {}) {
    std::ostringstream out;
    draw_overview(out, profile, query, {.width = 1000}, {});
    return out.str();
}

} // namespace memsample::test
