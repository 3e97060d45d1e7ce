#include "app/session_view.hpp"

#include "app/selection_bar.hpp"
#include "app/selection_panel.hpp"
#include "app/status_line.hpp"
#include "models/window_words.hpp"

#include <QApplication>
#include <QSettings>
#include <QShortcut>

namespace memsample {

SessionView::SessionView(OpenSession session, Selection selection)
    : workspace_(std::move(session), std::move(selection)), timeline_(new Timeline(workspace_)),
      places_(make_places(workspace_, *timeline_)) {
    for (const WindowPlace& place : places_) {
        stack_->addWidget(place.splitter);
    }
    warnings_->setStyleSheet("background: #f6d9a8; color: black; padding: 4px 8px");
    finding_->setStyleSheet("background: #0066a8; color: white; padding: 4px 8px");
    auto* const right = new QVBoxLayout;
    right->addWidget(warnings_);
    right->addWidget(finding_);
    right->addWidget(timeline_);
    right->addWidget(stack_, 1);
    auto* const middle = new QHBoxLayout;
    sidebar_ = make_sidebar();
    middle->addWidget(sidebar_);
    middle->addLayout(right, 1);
    auto* const layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(make_toolbar());
    layout->addLayout(middle, 1);
    layout->addWidget(new StatusLine(workspace_));

    workspace_.on_view.add([this] { follow_view(); });
    workspace_.on_step.add([this] { show_banners(); });
    workspace_.on_result.add([this] { show_banners(); });
    workspace_.set_view("summary");
}

SessionView::~SessionView() {
    for (const WindowPlace& place : remembers_layout_ ? std::span(places_) : std::span<WindowPlace>()) {
        QSettings().setValue("panes/" + place.name, place.splitter->saveState());
    }
    // Pages refer to the workspace, which as a member would go before them, and tell it when they are hidden.
    hide();
    workspace_.tasks.on_change = [] {};
    workspace_.show_hint = [](const QString& /*text*/) {};
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QWidget* SessionView::make_toolbar() {
    auto* const bar = new QWidget;
    auto* const row = new QHBoxLayout(bar);
    row->setContentsMargins(4, 2, 6, 3);
    row->setSpacing(4);
    row->addWidget(new SelectionBar(workspace_), 1);
    const auto add_button = [&](const QString& text, const QString& tip, std::function<void()> action) {
        auto* const button = new QToolButton;
        button->setObjectName(text);
        button->setText(text);
        button->setToolTip(tip);
        connect(button, &QToolButton::clicked, this, std::move(action));
        row->addWidget(button);
        return button;
    };
    add_button("Record…", "Record this command again, or another", [this] { workspace_.run({}); });
    for (std::size_t index = 0; index < places_.size(); ++index) {
        if (places_[index].is_tool) {
            tools_[index] = add_button(places_[index].name, places_[index].tip, [this, index] { go_to_place(index); });
            tools_[index]->setCheckable(true);
            tools_[index]->setStyleSheet("QToolButton:checked { background: #0066a8; color: white; border: none }");
        }
    }
    return bar;
}

QWidget* SessionView::make_sidebar() {
    list_->setObjectName("pages");
    list_->setFrameShape(QFrame::NoFrame);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setStyleSheet("QListWidget::item { border: none; padding-left: 10px }"
                         "QListWidget::item:selected { background: #0066a8; color: white }");
    QFont large = font();
    large.setPointSizeF(1.15 * large.pointSizeF());
    list_->setFont(large);
    for (std::size_t index = 0; index < places_.size() && !places_[index].is_tool; ++index) {
        const QKeySequence key(QString("Ctrl+%1").arg(index + 1));
        auto* const item = new QListWidgetItem(places_[index].name, list_);
        item->setToolTip(places_[index].tip + " (" + key.toString() + ")");
        item->setSizeHint({1, 2 * fontMetrics().height() + 2});
        item->setHidden(!places_[index].has_data);
        connect(new QShortcut(key, this), &QShortcut::activated, this, [this, index] { go_to_place(index); });
    }
    connect(list_, &QListWidget::currentRowChanged, this, [this](int row) {
        if (row >= 0) {
            go_to_place(static_cast<std::size_t>(row));
        }
    });
    auto* const sidebar = new QWidget;
    sidebar->setBackgroundRole(QPalette::Base);
    sidebar->setAutoFillBackground(true);
    sidebar->setFixedWidth(25 * fontMetrics().averageCharWidth());
    auto* const layout = new QVBoxLayout(sidebar);
    layout->setContentsMargins({});
    layout->addWidget(list_, 1);
    layout->addWidget(new SelectionPanel(workspace_));
    return sidebar;
}

void SessionView::restore_layout() {
    for (const WindowPlace& place : places_) {
        place.splitter->restoreState(QSettings().value("panes/" + place.name).toByteArray());
    }
    remembers_layout_ = true;
}

void SessionView::resizeEvent(QResizeEvent* /*event*/) {
    timeline_->fit_to_window(height());
}

Page& SessionView::page(const QString& name) const {
    for (const WindowPlace& place : places_) {
        for (const Pane* const pane : place.panes) {
            if (const auto found = std::ranges::find(pane->pages(), name, &Page::objectName);
                found != pane->pages().end()) {
                return **found;
            }
        }
    }
    throw Error("the window has no view '{}'", name.toStdString());
}

void SessionView::go_to_place(std::size_t index) {
    workspace_.set_view(places_[index].panes.front()->current().objectName());
}

Page& SessionView::show_view(const QString& name) {
    workspace_.set_view(name);
    return page(name);
}

void SessionView::follow_view() {
    const Page& wanted = page(workspace_.view());
    const auto place =
        std::ranges::find_if(places_, [&](const WindowPlace& one) { return one.splitter->isAncestorOf(&wanted); });
    const auto index = static_cast<int>(place - places_.begin());
    for (Pane* const pane : place->panes) {
        if (pane->isAncestorOf(&wanted)) {
            pane->show_page(wanted);
        }
    }
    timeline_->setVisible(!place->is_tool && workspace_.session.contents.samples);
    stack_->setCurrentIndex(index);
    show_banners();

    const QSignalBlocker quiet(list_);
    list_->setCurrentRow(place->is_tool ? -1 : index);
    if (!place->is_tool) {
        list_->item(index)->setHidden(false);
    }
    for (const auto& [own, button] : tools_) {
        button->setChecked(std::cmp_equal(own, index));
    }
}

void SessionView::show_banners() {
    warnings_->setText(in_window_words(join(workspace_.profile()->session().warnings(), " ")));
    warnings_->setVisible(!warnings_->text().isEmpty());
    finding_->setText(workspace_.focus().finding);
    const WindowPlace& place = places_[static_cast<std::size_t>(stack_->currentIndex())];
    finding_->setVisible(!finding_->text().isEmpty() && workspace_.view() != "summary" && !place.is_tool);
}

const QString& SessionView::current_place() const {
    return places_[static_cast<std::size_t>(stack_->currentIndex())].name;
}

Page& SessionView::current_page() const {
    for (const Pane* const pane : places_[static_cast<std::size_t>(stack_->currentIndex())].panes) {
        if (pane->isAncestorOf(QApplication::focusWidget())) {
            return pane->current();
        }
    }
    return page(workspace_.view());
}

void SessionView::show_alone() {
    Page& wanted = page(workspace_.view());
    sidebar_->hide();
    for (Pane* const pane : places_[static_cast<std::size_t>(stack_->currentIndex())].panes) {
        pane->setVisible(pane->isAncestorOf(&wanted));
    }
    QCoreApplication::processEvents();
    wanted.invalidate();
}

} // namespace memsample
