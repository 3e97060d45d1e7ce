#include "pages/diff_page.hpp"

#include "compare/diff_report.hpp"
#include "models/session_files.hpp"
#include "models/window_words.hpp"
#include "store/join/join.hpp"
#include "widgets/colours.hpp"

#include <QFileDialog>
#include <QPointer>

namespace memsample {
namespace {

/// Files of the same name are told apart by their folders.
std::string name_of_side(const std::vector<std::filesystem::path>& side,
                         const std::vector<std::filesystem::path>& other) {
    const std::filesystem::path first = (side.front() / "").lexically_normal().parent_path();
    const bool is_ambiguous = first.filename() == (other.front() / "").lexically_normal().parent_path().filename();
    return (is_ambiguous ? first : first.filename()).string() +
           (side.size() > 1 ? fmt::format(" and {} more", side.size() - 1) : "");
}

} // namespace

DiffPage::DiffPage(Workspace& workspace) : Page(workspace, "diff", "Compare") {
    view_->setObjectName("compared");
    for (const auto& [text, view] :
         {std::pair("Objects and functions", "summary"), std::pair("Objects", "objects"),
          std::pair("Functions", "code"), std::pair("Fields", "fields"), std::pair("Miss ratios", "reuse")}) {
        view_->addItem(text, view);
    }
    metric_->setObjectName("metric");
    metric_->addItem("Best measure");
    for (const auto& [text, metric] : {std::pair("Time", "time"), std::pair("Wait of loads", "wait"),
                                       std::pair("Misses", "misses"), std::pair("Peak heap", "peak-heap")}) {
        metric_->addItem(text, metric);
    }
    for (QComboBox* const choice : {view_, metric_}) {
        controls().addWidget(choice);
        connect(choice, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    }
    controls().addWidget(make_button("baseline", "Baseline…", [this] { choose_baseline(); }));
    contents().addWidget(total_);
    contents().addWidget(flaws_);
    contents().addWidget(bars_, 3);
    contents().addWidget(rows_, 2);
    bars_->draw = [this](const Canvas& surface) { draw_bars(surface); };
}

void DiffPage::set_sides(DiffSides sides) {
    sides_ = std::move(sides);
    invalidate();
}

void DiffPage::choose_baseline() {
    const QPointer<DiffPage> self(this);
    const std::filesystem::path own = workspace().session.path;
    DiffSides sides{{}, sides_.after.empty() ? std::vector{own} : sides_.after};
    std::ranges::transform(QFileDialog::getOpenFileNames(window(), "Choose one or more earlier runs",
                                                         path_text(own.parent_path()), "Sessions (*.msample *.data)"),
                           std::back_inserter(sides.before), to_path);
    if (self && !sides.before.empty()) {
        set_sides(std::move(sides));
    }
}

void DiffPage::refresh() {
    show_diff({});
    if (sides_.before.empty()) {
        show_message("Compare tells what has changed since an earlier recording, and whether that is more than noise.",
                     "Choose the baseline…", [this] { choose_baseline(); });
        return;
    }
    CostQuestion question{.metric =
                              metric_->currentIndex() > 0
                                  ? std::optional(parse_enum<Metric>(metric_->currentData().toString().toStdString()))
                                  : std::nullopt};
    ask_for_view(question, view_->currentData().toString().toStdString());
    std::string options = fmt::format("{} {}", view_->currentIndex(), metric_->currentIndex());
    for (const std::filesystem::path& path : sides_.before) {
        options += fmt::format("\n{} {}", path.string(), File::try_open(path).change_time());
    }
    compute(
        options,
        [sides = sides_, question](const Profile& /*profile*/, const Selection& selection, const Job& job) {
            // Numbers of phases, tasks and objects, times and addresses mean something else in another run.
            CostQuestion asked = question;
            asked.selection = {.ranks = selection.ranks,
                               .user = selection.user,
                               .cgroup = selection.cgroup,
                               .command = selection.command,
                               .function = selection.function,
                               .object = to_number(selection.object) ? "" : selection.object,
                               .kind = selection.kind};
            Diff diff = diff_sessions(
                sides.before, sides.after, asked, {},
                [](const std::vector<RunFile>& files, const Job& opening) {
                    return files.size() == 1 ? load_profile(files.front().path, {}, opening)
                                             : std::make_shared<const Profile>(open_run(files, opening), opening);
                },
                job);
            if (asked.selection != selection) {
                diff.notes.emplace_back("Only the parts of the selection that go by name apply here.");
            }
            return diff;
        },
        [this](const auto& diff) { show_diff(*diff); });
}

void DiffPage::show_diff(const Diff& diff) {
    constexpr std::size_t most_drawn = 12;
    Diff folded = diff;
    fold_noise(folded);
    Report report;
    if (diff.runs_before > 0) {
        report = diff_report(folded);
    }
    total_->setText(diff.runs_before > 0 ? shown(diff_sentence(diff, name_of_side(sides_.before, sides_.after),
                                                               name_of_side(sides_.after, sides_.before)))
                                         : "");
    rows_->set_table(std::move(report.table));
    set_notes(report.notes);
    warnings_ = diff.warnings;
    warnings_.insert(warnings_.end(), diff.losses.begin(), diff.losses.end());
    flaws_->setText(in_window_words(join(warnings_, " ")));
    flaws_->setVisible(!warnings_.empty());
    const bool is_curve = !diff.rows.empty() && diff.rows.front().key.kind == CostKind::cache;
    drawn_ = diff.rows;
    drawn_.resize(std::min(drawn_.size(), is_curve ? 2 * most_drawn : most_drawn));
    std::map<double, QString> names;
    double longest = 1e-9;
    for (const CostChange& row : drawn_) {
        names[-static_cast<double>(names.size())] =
            fontMetrics().elidedText(shown(row.label), Qt::ElideMiddle, 30 * fontMetrics().averageCharWidth());
        longest = std::max({longest, row.before, row.after});
    }
    bars_->setVisible(!drawn_.empty());
    bars_->set_axis_title(QwtAxis::XBottom, is_curve ? "miss ratio" : shown(name_of(diff.unit)));
    bars_->set_axis(QwtAxis::YLeft, 0.4 - static_cast<double>(drawn_.size()), 1.6, names);
    bars_->set_axis(QwtAxis::XBottom, 0, 1.25 * longest, [](double amount) { return QString::number(amount, 'g', 4); });
    bars_->replot();
}

void DiffPage::draw_bars(const Canvas& surface) const {
    const QColor before(Qt::gray);
    const QColor alike = series_colour(0);
    const QColor better = series_colour(2);
    draw_legend(
        surface,
        {{before, "baseline"}, {alike, "this run, with its 95% range"}, {better, "better"}, {loss_colour, "worse"}});
    for (double y = 0; const CostChange& row : drawn_) {
        surface.painter.fillRect(surface.box(0, y, row.before, y + 0.38), before);
        surface.painter.fillRect(surface.box(0, y - 0.38, row.after, y), !row.is_significant      ? alike
                                                                         : row.after < row.before ? better
                                                                                                  : loss_colour);
        if (row.before > 0 && row.is_bounded()) {
            surface.painter.drawLine(surface.at(row.before * (1 + row.low), y - 0.19),
                                     surface.at(std::min(row.before * (1 + row.high), surface.x_map.s2()), y - 0.19));
        }
        --y;
    }
}

} // namespace memsample
