#pragma once

#include "app/main_window.hpp"
#include "plots/heatmap_plot.hpp"
#include "support/session_builder.hpp"
#include "support/subprocess.hpp"

#include <QAbstractButton>
#include <QApplication>
#include <QTest>
#include <gmock/gmock.h>

namespace memsample::test {

using testing::HasSubstr;

/// The real window. Without a platform chosen, it needs no display.
class Window : public testing::Test {
protected:
    static void SetUpTestSuite();
    static void TearDownTestSuite();
    void TearDown() override;

    /// Each lasts a second.
    void open_three_phases(const QString& view);
    void open_built(const QString& view);
    void open_path(const fs::path& path, const QString& view);
    /// A column walk of one second, then a sweep of another, over the array `grid`. The first is at line 3 of
    /// /src/grid.c, and called from line 9. That file is in `folder`.
    void build_walks();

    /// Within a view, or anywhere if `view` is null. Throws if there is none.
    template <class Widget> Widget& part(const char* view, const char* name) const {
        return dynamic_cast<Widget&>(find_part(view, name));
    }
    std::string text_of(const char* view, const char* name) const {
        return part<QLabel>(view, name).text().toStdString();
    }
    HeatmapPlot& heatmap() const { return part<HeatmapPlot>("heatmap", "heatmap plot"); }
    std::string band_names() const;
    Workspace& workspace() const { return window->session()->workspace(); }
    const Selection& selection() const { return workspace().selection(); }
    Page& show(const QString& view) const;
    /// The text of a view's export as SVG.
    std::string drawn(const char* view, QWidget* only = nullptr) const;

    /// With the mouse, and only if it can be seen.
    void click(const char* view, const char* name) const;
    /// Places are fractions of the canvas, from its top left.
    static QPoint at(const Plot& plot, double x, double y);
    static void drag(Plot& plot, QPoint from, QPoint to);
    static void click(Plot& plot, QPoint place) { drag(plot, place, place); }

    SessionBuilder builder;
    TempDir folder;
    std::unique_ptr<MainWindow> window = std::make_unique<MainWindow>(true);

private:
    QObject& find_part(const char* view, const char* name) const;
};

} // namespace memsample::test
