#include "pages/close_up_page.hpp"

#include "profile/loop_map.hpp"
#include "report/pattern_view.hpp"
#include "report/source_view.hpp"

#include <QAbstractItemView>
#include <QThread>

namespace memsample {
namespace {

/// On a large session, its scans would slow the first picture of the heatmap above it, which the user is waiting for.
void give_way_to_the_heatmap(const Profile& profile, const Job& job) {
    constexpr std::uint64_t large_session_rows = 8'000'000;
    constexpr int waited_milliseconds = 200;
    for (int waited = 0; profile.session().sample_count() > large_session_rows && waited < waited_milliseconds;
         waited += 10) {
        job.step(0, 0);
        QThread::msleep(10);
    }
}

QString basis_text(const Profile& profile, const CloseUp& close_up) {
    switch (close_up.basis) {
    case CloseUp::Basis::sketch:
        return "A sketch from the stride in the code, not recorded accesses";
    case CloseUp::Basis::samples:
        return "Single samples, not consecutive accesses";
    default:
        return shown(fmt::format("{} consecutive accesses at {}{}", format_count(close_up.found.accesses.size()),
                                 format_seconds(to_seconds(profile.elapsed(close_up.found.time))),
                                 close_up.streams.traits.makes_up_addresses ? "; irregular ones are made up" : ""));
    }
}

} // namespace

CloseUpPage::CloseUpPage(Workspace& workspace)
    : Page(workspace, "pattern", "Close-up"),
      record_(make_button("record bursts", "Record with bursts…",
                          [&workspace] { workspace.run({.exactness = RunRequest::Exactness::bursts}); })),
      plots_(new CloseUpPlots(*workspace.profile())) {
    follow(Follows::focus);
    loops_->setObjectName("loop");
    loops_->setToolTip("The loop to look at");
    loops_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    loops_->setMinimumContentsLength(23);
    loops_->view()->setMinimumWidth(60 * fontMetrics().averageCharWidth());
    connect(loops_, &QComboBox::activated, this,
            [this] { this->workspace().set_focus({.site = loops_->currentData().toUInt()}); });
    pitch_->setObjectName("pitch");
    pitch_->setPlaceholderText("Row size");
    pitch_->setToolTip("The bytes in a row of the folded plot, such as 8000 or 16K. Empty for the loop's own pitch.");
    pitch_->setFixedWidth(11 * fontMetrics().averageCharWidth());
    connect(pitch_, &QLineEdit::editingFinished, this, [this] { invalidate(); });
    controls().addWidget(loops_);
    controls().addWidget(pitch_);
    controls().addWidget(
        make_button("to line", "Show the code", [this] { this->workspace().lead_to_code(focus_on_loop()); }));
    controls().addWidget(record_);
    record_->setVisible(!workspace.session.contents.exact_accesses && workspace.session.contents.can_run_again);

    code_->setFont(code_font());
    code_->setForegroundRole(QPalette::Link);
    auto* const foot = new QHBoxLayout;
    foot->addWidget(legend_, 1);
    foot->addWidget(basis_);
    contents().setSpacing(2);
    contents().addWidget(sentence_);
    contents().addWidget(code_);
    contents().addWidget(plots_, 1);
    contents().addLayout(foot);
}

Table CloseUpPage::table() const {
    return result_ ? pattern_report(*workspace().profile(), selection(), result_->close_up).table : Table{};
}

Focus CloseUpPage::focus_on_loop() const {
    Focus focus = workspace().focus();
    if (result_ && focus.line == 0) {
        const CodePlace place = place_of(workspace().profile()->tables(), result_->close_up.site);
        focus = {result_->close_up.site, result_->close_up.object, std::string(place.file), place.line};
    }
    return focus;
}

void CloseUpPage::refresh() {
    const CloseUpAim aim{workspace().focus().site, workspace().focus().object, true};
    compute(
        fmt::format("{} {} {}", aim.site, aim.object, workspace().session.source_map.size()),
        [aim, source_map = workspace().session.source_map](const Profile& profile, const Selection& selection,
                                                           const Job& job) {
            give_way_to_the_heatmap(profile, job);
            Result result{make_close_up(profile, selection, aim, job)};
            const CodePlace place = place_of(profile.tables(), result.close_up.site);
            if (const std::string text = text_of_line(place.file, place.line, source_map); !text.empty()) {
                result.code = file_and_line(place.file, place.line) + "  " + text;
            }
            return result;
        },
        [this](const auto& result) {
            result_ = result;
            show_result();
        });
}

std::uint64_t CloseUpPage::pitch() {
    const std::uint64_t own = result_->close_up.row_bytes();
    try {
        const std::uint64_t typed = pitch_->text().trimmed().isEmpty() ? 0 : parse_size(pitch_->text().toStdString());
        return typed != 0 ? typed : own;
    } catch (const Error& error) {
        workspace().show_hint("Row size: " + shown(error.what()));
        return own;
    }
}

void CloseUpPage::list_loops(const CloseUp& close_up) {
    const Profile& profile = *workspace().profile();
    std::vector<Id> sites = close_up.choices;
    const auto own =
        std::ranges::find_if(sites, [&](Id site) { return loops_of(profile).loop_of(site) == close_up.found.loop; });
    const auto current = static_cast<int>(own - sites.begin());
    if (own != sites.end()) {
        *own = close_up.site;
    } else if (close_up.site != 0) {
        sites.push_back(close_up.site);
    }
    loops_->clear();
    for (const Id site : sites) {
        // A line may have several loops, and code without debug info has no lines at all.
        std::string name = fitted(place_of(profile.tables(), site).describe(), 70);
        if (loops_->findText(shown(name)) >= 0) {
            name += fmt::format(" at {:#x}", profile.tables().sites[site].offset);
        }
        loops_->addItem(shown(name), site);
    }
    loops_->setCurrentIndex(current);
}

void CloseUpPage::show_result() {
    const Profile& profile = *workspace().profile();
    const CloseUp& close_up = result_->close_up;
    list_loops(close_up);
    if (close_up.basis == CloseUp::Basis::none) {
        set_notes({});
        show_message(close_up.site != 0 ? "No access of this loop was recorded with its address."
                                        : "No selected sample has an address.");
        return;
    }
    std::vector<std::string> notes = pattern_report(profile, selection(), close_up).notes;
    notes.emplace_back(
        "A sweep lies along the folded rows, and a column walk crosses them. A conflict keeps to a few sets, "
        "and a gather fills all three plots. Stores are rings.");
    set_notes(notes);
    sentence_->setText(shown(close_up_sentence(profile, close_up)));
    code_->setText(shown(result_->code));
    code_->setVisible(!result_->code.empty());
    basis_->setText(basis_text(profile, close_up));
    plots_->show_close_up(close_up, pitch());
    legend_->set_entries(plots_->legend());
}

} // namespace memsample
