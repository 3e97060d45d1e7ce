#include "pages/misses_page.hpp"

#include "widgets/colours.hpp"

namespace memsample {
namespace {

struct MissCause {
    const char* key;
    const char* heading;
    const char* legend;
};
constexpr std::array miss_causes{MissCause{"cold_misses", "first touch", "first touch"},
                                 MissCause{"capacity_misses", "capacity", "too large for the cache"},
                                 MissCause{"conflict_misses", "in conflict", "conflict within a set"},
                                 MissCause{"sharing_misses", "invalidated", "shared with another thread"}};

/// More would make an estimate look like a count.
Cell to_two_digits(const Cell& cell) {
    const auto* const amount = std::get_if<double>(&cell);
    return amount != nullptr ? Cell(QString::number(*amount, 'g', 2).toDouble()) : cell;
}

double amount_in(const Cell& cell) {
    const auto* const amount = std::get_if<double>(&cell);
    return amount != nullptr ? *amount : 0;
}

} // namespace

MissesPage::MissesPage(Workspace& workspace) : Page(workspace, "misses", "Misses by cause") {
    constexpr std::uint32_t last_level_with_columns = 3;
    level_->setObjectName("level");
    for (const Cache& cache : workspace.profile()->tables().caches) {
        if (cache.level >= 1 && cache.level <= last_level_with_columns) {
            level_->addItem(shown(fmt::format("Misses in L{}, {}", cache.level, format_size(cache.size))), cache.level);
        }
    }
    connect(level_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    controls().addWidget(level_);
    contents().addWidget(legend_);
    contents().addWidget(bars_, 1);
    contents().addWidget(rows_, 1);
    lead_rows_to_lines(*rows_);
    bars_->draw = [this](const Canvas& surface) { draw_bars(surface); };
}

void MissesPage::refresh() {
    if (!workspace().session.contents.exact_accesses || level_->count() == 0) {
        show_empty({"The recorded machine's caches are not known."});
        return;
    }
    compute(
        "",
        [](const Profile& profile, const Selection& selection, const Job& job) {
            return loops_view(profile, {selection}, job);
        },
        [this](const auto& report) { show_loops(*report); });
}

void MissesPage::show_loops(const Report& report) {
    const std::string prefix = fmt::format("l{}_", level_->currentData().toUInt());
    const Table& all = report.table;
    drawn_.clear();
    for (std::size_t row = 0; row < all.rows.size(); ++row) {
        if (const double misses = amount_in(all.at(row, prefix + "misses")); misses >= 1) {
            MissingLoop& loop = drawn_.emplace_back(
                MissingLoop{all.rows[row].subject,
                            misses,
                            {},
                            {all.at(row, prefix + "miss_ratio"), all.at(row, prefix + "miss_ratio_low"),
                             all.at(row, prefix + "miss_ratio_high")},
                            all.at(row, prefix + "unhidden_misses"),
                            all.at(row, "tlb_misses")});
            std::ranges::transform(miss_causes, loop.causes.begin(),
                                   [&](const MissCause& cause) { return all.at(row, prefix + cause.key); });
        }
    }
    std::ranges::stable_sort(drawn_, std::greater(), &MissingLoop::misses);
    const bool are_counts = fittest_streams(*workspace().profile(), selection(), Purpose::addresses).traits.is_complete;
    const auto fairly = [are_counts](const Cell& cell) { return are_counts ? cell : to_two_digits(cell); };
    rows_->set_table(Table::of(drawn_, [&](Table& table, const MissingLoop& loop) {
        table.subject() = loop.subject;
        table.put("function", "function", Style::symbol, loop.subject.function);
        table.put("file", "source", Style::place, known(loop.subject.file));
        table.put("line", "", Style::number, known(loop.subject.line));
        table.put("miss_ratio", "miss ratio", Style::share, loop.miss_ratio[0]);
        table.put("miss_ratio_low", are_counts ? "" : "95% range", Style::bounds, loop.miss_ratio[1]);
        table.put("miss_ratio_high", "", Style::share, loop.miss_ratio[2]);
        table.put("misses", "misses", Style::count, fairly(loop.misses));
        for (std::size_t cause = 0; cause < miss_causes.size(); ++cause) {
            table.put(miss_causes.at(cause).key, miss_causes.at(cause).heading, Style::count,
                      fairly(loop.causes.at(cause)));
        }
        table.put("unhidden_misses", "unhidden", Style::count, fairly(loop.unhidden));
        table.put("tlb_misses", "page walks", Style::count, fairly(loop.page_walks));
    }));
    set_notes(report.notes);
    if (drawn_.empty()) {
        show_message("No selected access is predicted to miss this cache.");
        return;
    }
    plot_loops();
}

void MissesPage::plot_loops() {
    constexpr std::size_t most_drawn = 8;
    drawn_.resize(std::min(drawn_.size(), most_drawn));
    std::map<double, QString> names;
    for (const MissingLoop& loop : drawn_) {
        const CodePlace place{.function = loop.subject.function, .file = loop.subject.file, .line = loop.subject.line};
        names[-static_cast<double>(names.size())] =
            fontMetrics().elidedText(shown(place.describe()), Qt::ElideMiddle, 36 * fontMetrics().averageCharWidth());
    }
    std::vector<std::pair<QColor, QString>> legend;
    for (std::size_t cause = 0; cause < miss_causes.size(); ++cause) {
        if (drawn_.front().causes.at(cause).index() != 0) {
            legend.emplace_back(series_colour(cause), miss_causes.at(cause).legend);
        }
    }
    if (drawn_.front().causes.front().index() == 0 && !legend.empty()) {
        legend.front().second += ", or touched for the first time";
    }
    legend_->set_entries(std::move(legend));
    bars_->set_heading(level_->currentText() + ", as the model predicts them");
    bars_->set_axis(QwtAxis::YLeft, 0.4 - static_cast<double>(std::max<std::size_t>(drawn_.size(), 4)), 0.6, names);
    bars_->set_axis(QwtAxis::XBottom, 0, 1.03 * drawn_.front().misses, [](double count) {
        return count >= 1e6 ? QString::number(count / 1e6, 'g', 9) + "M" : QString::number(count);
    });
    bars_->setAxisMaxMinor(QwtAxis::XBottom, 0);
    bars_->replot();
}

void MissesPage::draw_bars(const Canvas& surface) const {
    for (double y = 0; const MissingLoop& loop : drawn_) {
        double left = 0;
        for (std::size_t cause = 0; cause < miss_causes.size(); ++cause) {
            const double right = left + amount_in(loop.causes.at(cause));
            surface.painter.fillRect(surface.box(std::exchange(left, right), y - 0.35, right, y + 0.35),
                                     series_colour(cause));
        }
        --y;
    }
}

} // namespace memsample
