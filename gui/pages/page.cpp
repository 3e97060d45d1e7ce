#include "pages/page.hpp"

#include "models/window_words.hpp"

#include <QMenu>

namespace memsample {

Page::Page(Workspace& workspace, const char* name, QString title)
    : workspace_(workspace), title_(std::move(title)), remedy_(make_button("remedy", "", [this] {
          // The action may replace itself.
          const std::function<void()> action = on_remedy_;
          action();
      })) {
    setObjectName(name);
    auto* const body = new QWidget;
    body->setLayout(contents_);
    contents_->setContentsMargins(6, 2, 6, 2);
    contents_->setSpacing(4);
    stack_->addWidget(body);

    auto* const notice = new QWidget;
    auto* const notice_layout = new QVBoxLayout(notice);
    notice_layout->setContentsMargins(48, 4, 48, 4);
    message_->setAlignment(Qt::AlignCenter);
    notice_layout->addStretch();
    notice_layout->addWidget(message_);
    notice_layout->addWidget(remedy_, 0, Qt::AlignHCenter);
    notice_layout->addStretch();
    stack_->addWidget(notice);

    auto* const row = new QHBoxLayout(control_row_);
    row->setContentsMargins({});
    row->addStretch(1);
    row->addLayout(controls_);
    row->addWidget(info_);

    job_.on_progress = [this](double fraction) {
        is_working_ = fraction < 1;
        if (is_working_) {
            workspace_.tasks.advance(this, fraction);
        } else {
            workspace_.tasks.end(this);
        }
    };
    job_.on_error = [this](const std::string& message) {
        error_ = shown(message);
        set_notes({});
        show_message("This can't be shown: " + in_window_words(message) + ".");
    };
    workspace.on_step.add([this] { follow_step(); });
}

void Page::follow(Follows what) {
    follows_ = what;
    if (what == Follows::object) {
        only_object_ = new QToolButton;
        only_object_->setObjectName("only object");
        only_object_->setToolTip("Show all objects");
        only_object_->hide();
        connect(only_object_, &QToolButton::clicked, this, [this] { workspace_.set_focus({}); });
        controls_->insertWidget(0, only_object_);
    }
}

void Page::let_controls_stretch() {
    auto* const row = static_cast<QHBoxLayout*>(control_row_->layout());
    row->setStretch(0, 0);
    row->setStretchFactor(controls_, 1);
}

Selection Page::selection() const {
    Selection own = workspace_.selection();
    if (follows_ == Follows::object && workspace_.focus().object != 0) {
        own.object = std::to_string(workspace_.focus().object);
    }
    return own;
}

void Page::follow_step() {
    if (followed_ != std::pair(selection(), follows_ == Follows::focus ? workspace_.focus() : Focus{})) {
        invalidate();
    }
}

void Page::invalidate() {
    followed_ = {selection(), follows_ == Follows::focus ? workspace_.focus() : Focus{}};
    is_stale_ = !isVisible();
    error_.clear();
    stop_work();
    if (is_stale_) {
        return;
    }
    if (only_object_ != nullptr) {
        const Id object = workspace_.focus().object;
        only_object_->setVisible(object != 0);
        only_object_->setText(
            without_mnemonics(shown("Only " + fitted(workspace_.profile()->objects()[object].label(), 30))) + " ✕");
    }
    refresh();
}

void Page::start_work(LatestJob::Work work) {
    is_working_ = true;
    veil_->set_wanted(true);
    // After a Cancel, what is shown is of another selection, and must not be left to pass for this one's.
    workspace_.tasks.begin({this, "Working out: " + title_, [this] {
                                stop_work();
                                show_message("Cancelled.", "Start again", [this] { invalidate(); });
                            }});
    job_.start(std::move(work));
}

void Page::stop_work() {
    job_.cancel();
    is_working_ = false;
    veil_->set_wanted(false);
    workspace_.tasks.end(this);
}

void Page::showEvent(QShowEvent* /*event*/) {
    if (is_stale_) {
        invalidate();
    }
}

void Page::hideEvent(QHideEvent* /*event*/) {
    // The page that takes its place should have the processor.
    if (is_working_) {
        stop_work();
        is_stale_ = true;
    }
}

void Page::set_notes(const std::vector<std::string>& notes) {
    QStringList worded;
    std::ranges::transform(notes, std::back_inserter(worded), in_window_words);
    worded.removeAll(QString());
    info_->set_notes(std::move(worded));
}

void Page::show_contents() {
    veil_->set_wanted(false);
    stack_->setCurrentIndex(0);
}

void Page::show_message(const QString& text, const QString& button, std::function<void()> action) {
    veil_->set_wanted(false);
    message_->setText(text);
    remedy_->setText(button);
    remedy_->setVisible(!button.isEmpty());
    on_remedy_ = std::move(action);
    stack_->setCurrentIndex(1);
}

void Page::show_empty(const std::vector<std::string>& notes) {
    set_notes({});
    for (const Offer& offer : offers_for(workspace_.session.contents)) {
        if (std::ranges::count(offer.views, objectName().toStdString()) > 0) {
            show_message(offer.text, offer.button, [this, request = offer.request] { workspace_.run(request); });
            return;
        }
    }
    QStringList sentences;
    for (const std::string& note : notes) {
        // What a sample means says nothing of why there are none.
        if (!note.starts_with("Source ")) {
            sentences.push_back(in_window_words(note));
        }
    }
    show_message(sentences.isEmpty() ? "Nothing matches the selection." : sentences.join(' '));
}

void Page::connect_rows(TableView& view) {
    view.on_chosen = [this, &view](std::size_t row) {
        workspace_.select(view.subject_at(row).narrow(workspace_.selection()));
    };
    view.on_menu = [this, &view](std::size_t row, QMenu& menu) {
        const RowSubject& subject = view.subject_at(row);
        if (subject.line != 0 || subject.site != 0 || subject.object != 0) {
            menu.addAction("Show the code", this, [this, subject] { workspace_.lead_to_code(Focus::on(subject)); });
        }
        if (subject.site != 0 || subject.object != 0) {
            menu.addAction("Show the pattern", this,
                           [this, subject] { workspace_.lead_to("pattern", Focus::on(subject)); });
        }
        if (const Selection narrowed = subject.narrow(workspace_.selection()); narrowed != workspace_.selection()) {
            menu.addAction("Select only this", this, [this, narrowed] { workspace_.select(narrowed); });
        }
    };
}

void Page::lead_rows_to_lines(TableView& view) {
    connect_rows(view);
    view.on_chosen = [this, &view, select = view.on_chosen](std::size_t row) {
        if (const RowSubject& subject = view.subject_at(row); subject.line != 0 || subject.site != 0) {
            workspace_.lead_to_code(Focus::on(subject));
        } else {
            select(row);
        }
    };
}

QString facts_text(const Table& facts) {
    QStringList parts;
    for (std::size_t column = 0; column < facts.columns.size(); ++column) {
        if (facts.shows(column)) {
            // Lines may break between facts, but not within a short one.
            QString fact = shown(facts.columns[column].heading + ": " + fitted(facts.display(0, column), 200));
            parts.push_back(fact.size() < 60 ? fact.replace(' ', QChar::Nbsp) : fact);
        }
    }
    return parts.join("  ·  ");
}

} // namespace memsample
