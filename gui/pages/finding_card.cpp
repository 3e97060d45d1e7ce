#include "pages/finding_card.hpp"

#include "models/qt_text.hpp"
#include "models/window_words.hpp"
#include "widgets/colours.hpp"
#include "widgets/small_widgets.hpp"

#include <QBoxLayout>
#include <QPainter>

namespace memsample {
namespace {

struct CardLink {
    const char* view = nullptr;
    const char* text = nullptr;
};

/// The view that shows a finding best.
CardLink plot_of(const WordedFinding& finding, const SessionContents& contents) {
    if (finding.kind.ends_with("-sharing")) {
        return {"sharing", "Show the shared lines"};
    }
    if (finding.kind == "outlier-rank") {
        return {"ranks", "Show the ranks"};
    }
    if (finding.kind == "page-faults" && contents.heap) {
        return {"heap", "Show the heap"};
    }
    if (finding.kind == "lost" || finding.kind == "throttled") {
        return {"heatmap", "Show when"};
    }
    return finding.site != 0 && finding.object != 0 ? CardLink{"pattern", "Show the pattern"} : CardLink{};
}

QString change_name(const Change& change) {
    switch (change.kind) {
    case ChangeKind::huge_pages:
        return "huge pages";
    case ChangeKind::align:
        return "aligned blocks";
    case ChangeKind::stagger:
        return "staggered blocks";
    case ChangeKind::pool:
        return "a pool";
    case ChangeKind::allocator:
        break;
    }
    return without_mnemonics(shown(change.library));
}

QString gain_of(const WordedFinding& finding) {
    return finding.speedup ? shown("Estimated speed-up " + speedup_text(*finding.speedup)) : QString();
}

QHBoxLayout* buttons_for(Workspace& workspace, const WordedFinding& finding) {
    QStringList sentences{finding_title(finding.kind) + ".", in_window_words(finding.remedy)};
    if (finding.speedup) {
        sentences << gain_of(finding) + ".";
    }
    const Focus focus{finding.site, finding.object, finding.file, finding.line, sentences.join(' ')};
    auto* const row = new QHBoxLayout;
    const auto add_link = [&](const char* name, CardLink link) {
        row->addWidget(
            make_button(name, link.text, [&workspace, link, focus] { workspace.lead_to(link.view, focus); }));
    };
    if (finding.site != 0) {
        add_link("to line", finding.line != 0 ? CardLink{"source", "Show the line"}
                                              : CardLink{"assembly", "Show the instructions"});
    }
    if (const CardLink plot = plot_of(finding, workspace.session.contents); plot.view != nullptr) {
        add_link("to plot", plot);
    }
    if (!finding.try_command.empty()) {
        RunRequest request{.task = RunRequest::Task::experiment};
        QStringList names;
        for (const Change& change : finding.changes) {
            request.options.insert(request.options.end(), {"--change", change.text});
            names.push_back(change_name(change));
        }
        names.removeDuplicates();
        row->addWidget(make_button("to try", "Try " + names.mid(0, 2).join(" or ") + "…",
                                   [&workspace, request] { workspace.run(request); }));
    }
    row->addStretch();
    return row;
}

} // namespace

FindingCard::FindingCard(Workspace& workspace, const WordedFinding& finding, const std::string& code)
    : is_of_program_(finding.site != 0 || finding.speedup || finding.kind == "outlier-rank") {
    setObjectName("card");
    auto* const layout = new QVBoxLayout(this);
    layout->setContentsMargins(16, 8, 12, 8);
    layout->setSpacing(5);
    auto* const heading = new QHBoxLayout;
    QLabel* const gain = bold_label("gain", gain_of(finding));
    gain->setWordWrap(false);
    gain->setToolTip("Of the whole run, if this alone is mended. It is an estimate, with its range.");
    heading->addWidget(bold_label("title", finding_title(finding.kind), 1.15), 1);
    heading->addWidget(gain);
    layout->addLayout(heading);
    layout->addWidget(plain_label("text", in_window_words(finding.text)));
    if (!code.empty()) {
        auto* const line = new LineLabel("code");
        line->setFont(code_font());
        line->setForegroundRole(QPalette::Link);
        line->setText(shown(fmt::format("{}  {}", file_and_line(finding.file, finding.line), code)));
        layout->addWidget(line);
    }
    if (const QString remedy = in_window_words(finding.remedy); !remedy.isEmpty()) {
        layout->addWidget(bold_label("fix", remedy));
    }
    layout->addLayout(buttons_for(workspace, finding));
}

void FindingCard::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setPen(rule_colour(palette()));
    painter.setBrush(palette().base());
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
    painter.fillRect(0, 0, 5, height(), is_of_program_ ? accent_colour(palette()) : QColor(Qt::gray));
}

} // namespace memsample
