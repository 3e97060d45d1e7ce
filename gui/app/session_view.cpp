#include "app/session_view.hpp"

#include "analysis/ranks.hpp"
#include "pages/calls_page.hpp"
#include "pages/fields_page.hpp"
#include "pages/heap_page.hpp"
#include "pages/heatmap_page.hpp"
#include "pages/mappings_page.hpp"
#include "pages/messages_page.hpp"
#include "pages/overhead_page.hpp"
#include "pages/reuse_page.hpp"
#include "app/selection_bar.hpp"
#include "pages/summary_page.hpp"
#include "pages/table_page.hpp"
#include "plots/timeline.hpp"

#include <QCoreApplication>
#include <QSettings>
#include <QShortcut>

namespace memsample {

SessionView::SessionView(std::shared_ptr<const Profile> profile, Selection selection, SourceMap source_map,
                         const std::function<void()>& measure_overhead)
    : workspace_(std::move(profile), std::move(selection), std::move(source_map)), source_(new SourcePane(workspace_)),
      diff_(new DiffPage(workspace_)) {
    const auto table_page = [this](const char* view) { return new TablePage(workspace_, view, *source_); };
    const auto owners_page = [&](const char* view) {
        TablePage* const page = table_page(view);
        page->lead_to_owners([this] { show_view("heatmap"); });
        return page;
    };
    for (Page* const page : std::initializer_list<Page*>{
             new SummaryPage(workspace_, *source_), new HeatmapPage(workspace_), table_page("code"),
             table_page("objects"), table_page("phases"), new ReusePage(workspace_), table_page("levels"),
             new OverheadPage(workspace_, measure_overhead), new HeapPage(workspace_, *source_),
             new FieldsPage(workspace_, *source_), table_page("sharing"), new CallsPage(workspace_, *source_),
             owners_page("processes"), new MappingsPage(workspace_, *source_), owners_page("ranks"),
             new MessagesPage(workspace_, *source_), diff_}) {
        add_tab(page);
    }
    // A view with no page of its own shows as a table.
    for (const View& view : all_views()) {
        const std::string name(view.name);
        if (name != "source" && index_of(name.c_str()) < 0) {
            add_tab(table_page(name.c_str()));
        }
    }
    const Profile& shown = *workspace_.profile();
    tabs_->setTabVisible(index_of("ranks"), ranks_in(shown.tables()).size() > 1);
    tabs_->setTabVisible(index_of("messages"), !shown.session().message_chunks().empty());
    tabs_->setTabVisible(index_of("try"), shown.tables().experiments.size() > 1);
    tabs_->setTabVisible(tabs_->indexOf(diff_), false);
    tabs_->setDocumentMode(true);
    splitter_->addWidget(tabs_);
    splitter_->addWidget(source_);
    splitter_->setCollapsible(0, false);
    splitter_->setSizes({6800, 3200});
    const auto has_a_line = [](const std::vector<Frame>& chain) { return !chain.empty() && chain.front().line != 0; };
    if (std::ranges::none_of(workspace_.profile()->tables().frames, has_a_line)) {
        source_->hide();
    }
    auto* const layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(new SelectionBar(workspace_));
    layout->addWidget(new Timeline(workspace_));
    layout->addWidget(splitter_, 1);
}

SessionView::~SessionView() {
    if (remembers_layout_) {
        QSettings settings;
        settings.setValue("splitter", splitter_->saveState());
        settings.setValue("view", tabs_->currentIndex());
    }
    // Pages refer to the workspace, which as a member would go before them.
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void SessionView::restore_layout() {
    const QSettings settings;
    splitter_->restoreState(settings.value("splitter").toByteArray());
    if (const int index = settings.value("view").toInt(); tabs_->isTabVisible(index)) {
        tabs_->setCurrentIndex(index);
    }
    remembers_layout_ = true;
}

void SessionView::add_tab(Page* page) {
    const QString name = page->objectName();
    const int index = tabs_->addTab(page, name.left(1).toUpper() + name.mid(1));
    const QKeySequence key(index < 8 ? QString("Ctrl+%1").arg(index + 1)
                                     : QString("Ctrl+Shift+") + (name == "messages" ? QChar('E') : name.front()));
    tabs_->setTabToolTip(index, key.toString());
    connect(new QShortcut(key, this), &QShortcut::activated, this, [this, name] { show_view(name); });
}

int SessionView::index_of(const QString& name) const {
    for (int index = 0; index < tabs_->count(); ++index) {
        if (tabs_->widget(index)->objectName() == name) {
            return index;
        }
    }
    return -1;
}

Page& SessionView::show_view(const QString& name) {
    if (const int index = index_of(name); index >= 0) {
        tabs_->setTabVisible(index, true);
        tabs_->setCurrentIndex(index);
        return current_page();
    }
    if (name == source_->objectName()) {
        source_->show();
    }
    return *source_;
}

void SessionView::compare(DiffSides sides) {
    diff_->set_sides(std::move(sides));
    tabs_->setTabVisible(tabs_->indexOf(diff_), true);
}

void SessionView::show_alone(Page& page) {
    (&page == source_ ? static_cast<QWidget*>(tabs_) : source_)->hide();
    for (QWidget* const child : page.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
        if (child->inherits("QAbstractButton") || child->inherits("QComboBox") || child->inherits("QLineEdit") ||
            child->objectName() == "hovered") {
            child->hide();
        }
    }
    QCoreApplication::processEvents();
    page.invalidate();
}

Page& SessionView::current_page() const {
    return source_->isAncestorOf(focusWidget()) ? *source_ : static_cast<Page&>(*tabs_->currentWidget());
}

} // namespace memsample
