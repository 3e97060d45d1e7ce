#include "app/selection_bar.hpp"

#include "models/qt_text.hpp"
#include "models/selection_words.hpp"
#include "report/writers.hpp"

namespace memsample {

SelectionBar::SelectionBar(Workspace& workspace)
    : workspace_(workspace), back_(add_button("back", "◀ Back", QKeySequence::Back, [this] { workspace_.go(-1); })),
      forward_(add_button("forward", "Forward ▶", QKeySequence::Forward, [this] { workspace_.go(1); })),
      clear_(add_button("clear", "Clear", QKeySequence("Ctrl+0"), [this] { workspace_.select({}); })) {
    layout_->setContentsMargins({});
    layout_->setSpacing(4);
    command_->setText(shown(workspace.profile()->tables().run.subject()));
    command_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    command_->setContentsMargins(8, 0, 8, 0);
    layout_->addLayout(chips_);
    layout_->addWidget(command_, 1);
    workspace.on_step.add([this] { show_selection(); });
    show_selection();
}

QToolButton* SelectionBar::add_button(const char* name, const QString& text, const QKeySequence& key,
                                      std::function<void()> action) {
    auto* const button = new QToolButton;
    button->setObjectName(name);
    button->setText(text);
    button->setShortcut(key);
    button->setToolTip(key.toString());
    button->setAutoRaise(true);
    connect(button, &QToolButton::clicked, this, std::move(action));
    layout_->addWidget(button);
    return button;
}

void SelectionBar::show_selection() {
    const Selection& selection = workspace_.selection();
    back_->setEnabled(workspace_.can_go(-1));
    forward_->setEnabled(workspace_.can_go(1));
    clear_->setEnabled(selection != Selection{});
    if (std::exchange(shown_, selection) == selection) {
        return;
    }
    while (const std::unique_ptr<QLayoutItem> item{chips_->takeAt(0)}) {
        // It may be the one that was just clicked.
        item->widget()->hide();
        item->widget()->deleteLater();
    }
    for (const SelectionPart& part : parts_of(*workspace_.profile(), selection)) {
        auto* const chip = new QToolButton;
        chip->setObjectName("chip");
        chip->setText(without_mnemonics(shown(fitted(part.text, 36))) + " ✕");
        chip->setToolTip(plain_tip("Remove from the selection: " + shown(part.text)));
        chip->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
        chip->setMinimumWidth(2 * fontMetrics().height());
        connect(chip, &QToolButton::clicked, this, [this, without = part.without] { workspace_.select(without); });
        chips_->addWidget(chip);
    }
}

} // namespace memsample
