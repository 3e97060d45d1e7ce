#pragma once

#include "models/workspace.hpp"
#include "report/worded_finding.hpp"

#include <QFrame>

namespace memsample {

/// A finding, with its gain and its line, and buttons that lead to the line, to its plot and to a measurement.
class FindingCard : public QFrame {
public:
    /// `code` is the text of its line; it may be empty.
    FindingCard(Workspace& workspace, const WordedFinding& finding, const std::string& code);

private:
    void paintEvent(QPaintEvent* event) override;

    bool is_of_program_;
};

} // namespace memsample
