#pragma once

#include "analysis/overhead.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// A comparison's bars and its cost against rate; or for an ordinary session, its own estimate.
class OverheadPage : public Page {
public:
    explicit OverheadPage(Workspace& workspace);

    Table table() const override { return report_.table; }

private:
    void refresh() override { set_notes(report_.notes); }

    Report report_;
};

} // namespace memsample
