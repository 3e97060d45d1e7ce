#include "app/selection_panel.hpp"

#include "analysis/ranks.hpp"
#include "models/qt_text.hpp"
#include "models/selection_words.hpp"

#include <QAbstractItemView>

#include <set>

namespace memsample {

SelectionPanel::SelectionPanel(Workspace& workspace)
    : workspace_(workspace),
      phase_(add_choice("phase", "All phases", [this](auto phase) { workspace_.select(&Selection::phase, phase); })),
      rank_(add_choice("rank", "All ranks",
                       [this](auto rank) {
                           workspace_.select(&Selection::ranks,
                                             rank ? std::vector{*rank} : std::vector<std::uint32_t>());
                       })),
      process_(add_choice("process", "All processes", [this](auto pid) { workspace_.select(&Selection::pid, pid); })),
      thread_(add_choice("thread", "All threads", [this](auto tid) { workspace_.select(&Selection::tid, tid); })),
      kind_(add_choice("kind", "Loads and stores",
                       [this](auto kind) {
                           workspace_.select(&Selection::kind,
                                             kind ? std::optional(static_cast<AccessKind>(*kind)) : std::nullopt);
                       })),
      source_(add_choice("sample source", "Best source",
                         [this](auto source) {
                             workspace_.select(&Selection::source,
                                               source ? std::optional(static_cast<Source>(*source)) : std::nullopt);
                         })),
      function_(add_name("function", &Selection::function)), object_(add_name("object", &Selection::object)) {
    layout_->setContentsMargins(6, 4, 6, 6);
    layout_->setSpacing(4);
    layout_->insertWidget(0, bold_label("selection heading", "Selection"));
    kind_->addItem("Loads", static_cast<uint>(AccessKind::load));
    kind_->addItem("Stores", static_cast<uint>(AccessKind::store));
    const Tables& tables = workspace.profile()->tables();
    for (const std::uint32_t rank : ranks_in(tables)) {
        rank_->addItem(QString("Rank %1").arg(rank), rank);
    }
    std::set<Source> sources;
    std::ranges::transform(tables.streams, std::inserter(sources, sources.end()), &Stream::source);
    for (const Source source : sources) {
        source_->addItem(shown(name_of(source)), static_cast<uint>(source));
    }
    list_tasks();
    workspace.on_step.add([this] { show_selection(); });
    workspace.on_survey.add([this] { list_phases(); });
    show_selection();
}

QComboBox* SelectionPanel::add_choice(const char* name, const QString& all,
                                      const std::function<void(std::optional<std::uint32_t>)>& apply) {
    auto* const choice = new QComboBox;
    choice->setObjectName(name);
    choice->addItem(all);
    choice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    // The list may be wider than the sidebar.
    choice->view()->setMinimumWidth(36 * fontMetrics().averageCharWidth());
    connect(choice, &QComboBox::activated, this, [choice, apply](int index) {
        apply(index > 0 ? std::optional(choice->itemData(index).toUInt()) : std::nullopt);
    });
    layout_->addWidget(choice);
    return choice;
}

QLineEdit* SelectionPanel::add_name(const char* name, std::string Selection::*field) {
    auto* const edit = new QLineEdit;
    edit->setObjectName(name);
    edit->setPlaceholderText(QString("Any ") + name);
    edit->setToolTip("A name, in which * stands for anything. Enter selects it.");
    connect(edit, &QLineEdit::editingFinished, this, [this, edit, field] {
        if (edit->isModified()) {
            workspace_.select(field, edit->text().trimmed().toStdString());
        }
    });
    layout_->addWidget(edit);
    return edit;
}

void SelectionPanel::list_tasks() {
    constexpr std::size_t most_listed = 2000;
    const Profile& profile = *workspace_.profile();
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

void SelectionPanel::list_phases() {
    const Phases* const phases = workspace_.phases();
    for (auto phase = static_cast<std::uint32_t>(phase_->count()); phases != nullptr && phase <= phases->names.size();
         ++phase) {
        phase_->addItem(shown(phases->label(phase)).left(60), phase);
    }
    show_selection();
}

void SelectionPanel::show_selection() {
    const Selection& selection = workspace_.selection();
    const auto choose = [this](QComboBox* choice, const auto& value) {
        choice->setCurrentIndex(value ? choice->findData(static_cast<uint>(*value)) : 0);
        choice->setVisible(choice->count() > 2 || value || choice == phase_);
    };
    choose(phase_, selection.phase);
    choose(rank_, selection.ranks.size() == 1 ? std::optional(selection.ranks.front()) : std::nullopt);
    choose(process_, selection.pid);
    choose(thread_, selection.tid);
    choose(kind_, selection.kind);
    choose(source_, selection.source);
    const auto fill = [](QLineEdit* edit, const std::string& text) {
        edit->setText(shown(text));
        edit->setCursorPosition(0);
    };
    fill(function_, selection.function);
    fill(object_, selected_object_name(*workspace_.profile(), selection));
}

} // namespace memsample
