#include "gui/window_fixture.hpp"

#include "widgets/theme.hpp"

namespace memsample::test {

void Window::SetUpTestSuite() {
    static int count = 1;
    static std::string name = "gui_tests";
    static std::array<char*, 2> arguments{name.data()};
    static const TempDir settings;
    ::setenv("QT_QPA_PLATFORM", "offscreen", 0);
    ::setenv("XDG_CONFIG_HOME", settings.path().c_str(), 1);
    ::setenv("PATH", (built("bin:") + std::getenv("PATH")).c_str(), 1);
    new QApplication(count, arguments.data());
    QApplication::setOrganizationName("memsample");
    apply_theme("light");
}

void Window::TearDownTestSuite() {
    delete QApplication::instance();
}

void Window::TearDown() {
    window.reset();
    wait_for_jobs();
}

void Window::open_three_phases(const QString& view) {
    for (const std::string name : {"fill", "<b>sum", "mix"}) {
        builder.perform(builder.work(name, (name.size() + 1) << 32, 16 * mib), second);
    }
    open_built(view);
}

void Window::open_built(const QString& view) {
    builder.finish();
    open_path(builder.path(), view);
}

void Window::open_path(const fs::path& path, const QString& view) {
    window->show();
    window->open(path, {view});
    wait_for_jobs();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
}

void Window::build_walks() {
    constexpr std::uint64_t grid = 1 << 28;
    constexpr std::int64_t pitch = 16'448;
    write_file(
        folder / "grid.c",
        "/* Two\n   walks */\n\tsum += grid[row][column];\nfor (;;) grid[0][1] = 2;\n\n\n\n\ndown();\nalong();\n");
    window->source_map = {{"/src", folder.path()}};
    builder.writer().add(Cache{1, 32 * kib, 64, 8});
    const Id region = builder.variable("grid", grid, 64 * mib);
    std::mt19937_64 random(1);
    for (const Id walk : {0, 1}) {
        const Id site = builder.site({{walk == 0 ? "down" : "along", "/src/grid.c", 3 + walk}});
        const std::int64_t stride = walk == 0 ? pitch : 8;
        builder.writer().add(Usage{site, stride, 8});
        builder.writer().add(LoopShape{site, std::uint64_t{16} * site, std::uint64_t{16} * site + 8, 4, 1, 1, 100, 100,
                                       0, 0, stride, 4000});
        builder.writer().add(Call{walk + 1, 0, builder.site({{"main", "/src/grid.c", 9 + walk}})});
        for (std::uint64_t index = 0; index < 1000; ++index) {
            builder.sample({walk * second + index * millisecond, site, region, grid + random() % (8 * mib) * 8,
                            millisecond, 1, 1, walk + 1});
        }
    }
}

QObject& Window::find_part(const char* view, const char* name) const {
    QObject* found = nullptr;
    if (view == nullptr) {
        found = window->findChild<QObject*>(name);
    } else {
        const Page& page = window->session()->page(view);
        found = page.findChild<QObject*>(name);
        found = found != nullptr ? found : page.control_row()->findChild<QObject*>(name);
    }
    if (found == nullptr) {
        throw Error("there is no part named '{}'", name);
    }
    return *found;
}

std::string Window::band_names() const {
    QStringList names;
    for (std::size_t band = 0; band < heatmap().map()->axis.bands().size(); ++band) {
        names << heatmap().bands().name_of_band(band);
    }
    return names.join('|').toStdString();
}

Page& Window::show(const QString& view) const {
    Page& page = window->session()->show_view(view);
    wait_for_jobs();
    return page;
}

std::string Window::drawn(const char* view, QWidget* only) const {
    export_view(exported_view(workspace(), window->session()->page(view), only), path_text(folder / "drawn.svg"));
    return read_file(folder / "drawn.svg");
}

void Window::click(const char* view, const char* name) const {
    auto& button = part<QAbstractButton>(view, name);
    ASSERT_TRUE(button.isVisible()) << name;
    QTest::mouseClick(&button, Qt::LeftButton, {}, {6, button.height() / 2});
    wait_for_jobs();
}

QPoint Window::at(const Plot& plot, double x, double y) {
    return QPointF(x * plot.canvas()->width(), y * plot.canvas()->height()).toPoint();
}

void Window::drag(Plot& plot, QPoint from, QPoint to) {
    QTest::mousePress(plot.canvas(), Qt::LeftButton, {}, from);
    QTest::mouseRelease(plot.canvas(), Qt::LeftButton, {}, to);
    wait_for_jobs();
}

} // namespace memsample::test
