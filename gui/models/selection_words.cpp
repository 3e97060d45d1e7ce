#include "models/selection_words.hpp"

#include "model/outcome.hpp"
#include "profile/function_names.hpp"
#include "support/number_list.hpp"

namespace memsample {

std::string selected_object_name(const Profile& profile, const Selection& selection) {
    const auto id = to_number(selection.object);
    return id && *id < profile.objects().size() ? profile.objects()[*id].label() : selection.object;
}

std::vector<SelectionPart> parts_of(const Profile& profile, const Selection& selection) {
    std::vector<SelectionPart> parts;
    const auto add = [&]<class T>(T Selection::*field, auto text_of) {
        if (selection.*field != T()) {
            parts.push_back({text_of(selection.*field), selection});
            parts.back().without.*field = T();
        }
    };
    const auto numbered = [](const char* name) {
        return [name](const auto& number) { return fmt::format("{} {}", name, *number); };
    };
    const auto named = [](const char* name) {
        return [name](const std::string& text) { return fmt::format("{} {}", name, text); };
    };
    add(&Selection::phase, numbered("phase"));
    add(&Selection::time, [&](const auto& /*time*/) {
        const Range time = selected_time(profile, selection);
        return fmt::format("{} from {}", format_seconds(to_seconds(time.end - time.begin)),
                           format_seconds(to_seconds(time.begin)));
    });
    add(&Selection::address, [](const auto& range) {
        return fmt::format("{} from {:#x}", format_size(range->end - range->begin), range->begin);
    });
    add(&Selection::function, [](const std::string& name) { return short_name(name); });
    add(&Selection::object, [&](const auto& /*name*/) { return selected_object_name(profile, selection); });
    add(&Selection::lines,
        [](const auto& lines) { return fmt::format("{}:{}-{}", base_name(lines->file), lines->first, lines->last); });
    add(&Selection::kind, [](const auto& kind) { return std::string(name_of(*kind)) + "s"; });
    add(&Selection::levels, [](const auto& levels) {
        std::vector<std::string> names;
        for (std::size_t code = 0; code < level_code_count; ++code) {
            if (levels->test(code)) {
                names.push_back(level_name(code));
            }
        }
        return join(names, ", ");
    });
    add(&Selection::ranks,
        [](const auto& ranks) { return (ranks.size() > 1 ? "ranks " : "rank ") + format_number_list(ranks); });
    add(&Selection::pid, numbered("process"));
    add(&Selection::tid, numbered("thread"));
    add(&Selection::user, named("user"));
    add(&Selection::cgroup, named("cgroup"));
    add(&Selection::command, named("command"));
    add(&Selection::source, [](const auto& source) { return std::string(name_of(*source)); });
    add(&Selection::event, named("event"));
    return parts;
}

} // namespace memsample
