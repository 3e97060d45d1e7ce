#include "app/selection_bar.hpp"

#include "analysis/ranks.hpp"
#include "models/qt_text.hpp"
#include "support/number_list.hpp"

#include <set>

namespace memsample {

template <class T> QAction* SelectionBar::add_chip(T Selection::*field) {
    QAction* const chip = addAction("", [this, field] { workspace_.select(field, T()); });
    chip->setToolTip("Remove this from the selection");
    return chip;
}

SelectionBar::SelectionBar(Workspace& workspace)
    : workspace_(workspace), back_(add_step("back", "◀ Back", QKeySequence::Back, -1)),
      forward_(add_step("forward", "▶", QKeySequence::Forward, 1)) {
    phase_ = add_choice("phase", "All phases", [this](auto phase) { workspace_.select(&Selection::phase, phase); });
    add_ranks();
    add_tasks();
    kind_ = add_choice("kind", "Loads and stores", [this](auto kind) {
        workspace_.select(&Selection::kind, kind ? std::optional(static_cast<AccessKind>(*kind)) : std::nullopt);
    });
    kind_->addItem("Loads", static_cast<uint>(AccessKind::load));
    kind_->addItem("Stores", static_cast<uint>(AccessKind::store));
    add_sources();
    function_ = add_name("function", &Selection::function);
    object_ = add_name("object", &Selection::object);
    time_ = add_chip(&Selection::time);
    address_ = add_chip(&Selection::address);
    levels_ = add_chip(&Selection::levels);
    lines_ = add_chip(&Selection::lines);
    ranks_ = add_chip(&Selection::ranks);
    user_ = add_chip(&Selection::user);
    cgroup_ = add_chip(&Selection::cgroup);
    command_ = add_chip(&Selection::command);
    clear_ = addAction("Clear", [this] { workspace_.select({}); });
    clear_->setObjectName("clear");
    clear_->setShortcut(QKeySequence("Ctrl+0"));
    clear_->setToolTip("Select everything (Ctrl+0)");

    workspace.on_selection.emplace_back([this] { show_selection(); });
    workspace.on_phases.emplace_back([this] {
        for (std::uint32_t phase = 1; phase <= workspace_.phases()->names.size(); ++phase) {
            phase_->addItem(shown(workspace_.phases()->label(phase)).left(60), phase);
        }
        show_selection();
    });
    show_selection();
}

QAction* SelectionBar::add_step(const char* name, const QString& text, QKeySequence::StandardKey key, int step) {
    QAction* const action = addAction(text, [this, step] { workspace_.go(step); });
    action->setObjectName(name);
    action->setShortcut(key);
    action->setToolTip(QString("Go %1 (%2)").arg(name, action->shortcut().toString()));
    return action;
}

QComboBox* SelectionBar::add_choice(const char* name, const QString& all,
                                    const std::function<void(std::optional<std::uint32_t>)>& apply) {
    auto* const choice = new QComboBox;
    choice->setObjectName(name);
    choice->addItem(all);
    choice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    choice->setMinimumContentsLength(11);
    connect(choice, &QComboBox::activated, this, [choice, apply](int index) {
        apply(index > 0 ? std::optional(choice->itemData(index).toUInt()) : std::nullopt);
    });
    addWidget(choice);
    return choice;
}

void SelectionBar::add_tasks() {
    constexpr std::size_t most_listed = 2000;
    const Profile& profile = *workspace_.profile();
    process_ = add_choice("process", "All processes", [this](auto pid) { workspace_.select(&Selection::pid, pid); });
    thread_ = add_choice("thread", "All threads", [this](auto tid) { workspace_.select(&Selection::tid, tid); });
    std::map<std::uint32_t, std::string_view> processes;
    std::map<std::uint32_t, std::string_view> threads;
    for (const Thread& thread : profile.tables().threads) {
        if (threads.size() < most_listed) {
            processes[profile.pid_of(thread.id)] = profile.tables().processes[thread.process].command;
            threads[thread.tid] = thread.name;
        }
    }
    for (const auto& [choice, tasks] : {std::pair(process_, &processes), std::pair(thread_, &threads)}) {
        for (const auto& [number, name] : *tasks) {
            choice->addItem(shown(fmt::format("{} {}", number, name)).left(60), number);
        }
    }
}

void SelectionBar::add_ranks() {
    const std::vector<std::uint32_t> ranks = ranks_in(workspace_.profile()->tables());
    if (ranks.size() < 2) {
        return;
    }
    rank_ = add_choice("rank", "All ranks", [this](auto rank) {
        workspace_.select(&Selection::ranks, rank ? std::vector{*rank} : std::vector<std::uint32_t>());
    });
    for (const std::uint32_t rank : ranks) {
        rank_->addItem(QString("Rank %1").arg(rank), rank);
    }
}

void SelectionBar::add_sources() {
    std::set<Source> sources;
    for (const Stream& stream : workspace_.profile()->tables().streams) {
        sources.insert(stream.source);
    }
    if (sources.size() < 2) {
        return;
    }
    source_ = add_choice("source", "Best source", [this](auto source) {
        workspace_.select(&Selection::source, source ? std::optional(static_cast<Source>(*source)) : std::nullopt);
    });
    for (const Source source : sources) {
        source_->addItem(shown(name_of(source)), static_cast<uint>(source));
    }
}

QLineEdit* SelectionBar::add_name(const char* name, std::string Selection::*field) {
    auto* const edit = new QLineEdit;
    edit->setObjectName(name);
    edit->setPlaceholderText(QString("Any ") + name);
    edit->setMaximumWidth(26 * fontMetrics().averageCharWidth());
    connect(edit, &QLineEdit::editingFinished, this, [this, edit, field] {
        if (edit->isModified()) {
            workspace_.select(field, edit->text().trimmed().toStdString());
        }
    });
    addWidget(edit);
    return edit;
}

void SelectionBar::show_selection() {
    const Selection& selection = workspace_.selection();
    const auto choose = [](QComboBox* choice, const auto& value) {
        choice->setCurrentIndex(value ? choice->findData(static_cast<uint>(*value)) : 0);
    };
    choose(phase_, selection.phase);
    choose(process_, selection.pid);
    choose(thread_, selection.tid);
    choose(kind_, selection.kind);
    const bool shows_rank = rank_ != nullptr && selection.ranks.size() == 1;
    if (rank_ != nullptr) {
        choose(rank_, shows_rank ? std::optional(selection.ranks.front()) : std::nullopt);
    }
    if (source_ != nullptr) {
        choose(source_, selection.source);
    }
    const ObjectMap& objects = workspace_.profile()->objects();
    const auto object_id = to_number(selection.object);
    function_->setText(shown(selection.function));
    object_->setText(shown(object_id && *object_id < objects.size() ? objects[*object_id].label() : selection.object));

    const auto set_chip = [](QAction* chip, bool is_set, const std::string& text) {
        chip->setVisible(is_set);
        chip->setText(shown(text) + " ✕");
    };
    const Range time = selection.time.value_or(Range{});
    const Range address = selection.address.value_or(Range{});
    std::vector<std::string> levels;
    for (std::size_t code = 0; code < level_code_count; ++code) {
        if (selection.levels && selection.levels->test(code)) {
            levels.push_back(level_name(code));
        }
    }
    set_chip(
        time_, selection.time.has_value(),
        fmt::format("{} +{}", format_seconds(to_seconds(time.begin)),
                    format_seconds(to_seconds(
                        std::max(std::min(time.end, workspace_.profile()->duration()), time.begin) - time.begin))));
    set_chip(address_, selection.address.has_value(),
             fmt::format("{:#x} +{}", address.begin, format_size(address.end - address.begin)));
    set_chip(levels_, selection.levels.has_value(), join(levels, ", "));
    const LineRange lines = selection.lines.value_or(LineRange{});
    set_chip(lines_, selection.lines.has_value(),
             fmt::format("{}:{}-{}", base_name(lines.file), lines.first, lines.last));
    set_chip(ranks_, !selection.ranks.empty() && !shows_rank, "ranks " + format_number_list(selection.ranks));
    for (const auto& [chip, name] : {std::pair(user_, &selection.user), std::pair(cgroup_, &selection.cgroup),
                                     std::pair(command_, &selection.command)}) {
        set_chip(chip, !name->empty(), join(split(fitted(*name, 32), '&'), "&&"));
    }
    back_->setEnabled(workspace_.can_go(-1));
    forward_->setEnabled(workspace_.can_go(1));
    clear_->setEnabled(selection != Selection{});
}

} // namespace memsample
