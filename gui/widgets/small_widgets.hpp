#pragma once

#include <QLabel>
#include <QPushButton>
#include <QTimer>
#include <QToolButton>

#include <functional>

namespace memsample {

/// One line of plain text, which is cut short where it has no room.
class LineLabel : public QLabel {
public:
    explicit LineLabel(const char* object_name, Qt::TextElideMode mode = Qt::ElideRight);

    QSize minimumSizeHint() const override { return {0, QLabel::minimumSizeHint().height()}; }

private:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;

    Qt::TextElideMode mode_;
};

/// Colours with their names, in one line. Those that find no room are left out.
class LegendLine : public QWidget {
public:
    LegendLine();

    void set_entries(std::vector<std::pair<QColor, QString>> entries);

private:
    void paintEvent(QPaintEvent* event) override;

    std::vector<std::pair<QColor, QString>> entries_;
};

/// Dims its parent, whose contents are out of date, and lets the mouse through.
class Veil : public QWidget {
public:
    explicit Veil(QWidget& parent);

    /// It falls only if it is still wanted a moment later, as most work is over by then.
    void set_wanted(bool is_wanted);

private:
    void paintEvent(QPaintEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

    QTimer delay_;
};

/// Keeps a view's caveats out of the way until they are asked for. With none, it is hidden.
class InfoButton : public QToolButton {
public:
    InfoButton();

    void set_notes(QStringList notes);
    const QStringList& notes() const { return notes_; }

private:
    void show_notes();

    QStringList notes_;
};

QPushButton* make_button(const char* object_name, const QString& text, std::function<void()> action);

QFont code_font();

} // namespace memsample
