#include "app/export.hpp"
#include "app/main_window.hpp"
#include "compare/diff_report.hpp"
#include "report/completeness.hpp"
#include "report/source_view.hpp"
#include "store/join/missing_files.hpp"

#include <QApplication>
#include <QCommandLineParser>
#include <QDir>
#include <QPainter>
#include <QSettings>
#include <QSvgRenderer>
#include <QThreadPool>

#include <iostream>

namespace memsample {
namespace {

void add_options(QCommandLineParser& parser) {
    parser.setApplicationDescription("Shows memsample's sessions.\n\nExamples:\n  memsample-gui app.msample\n"
                                     "  memsample-gui app.msample --view reuse --overlay phases --export reuse.pdf");
    parser.addPositionalArgument(
        "SESSION|FOLDER",
        "A session, a perf.data, or a folder of one run's ranks or rotated files. Any other folder is listed.",
        "[SESSION|FOLDER]");
    parser.addOptions(
        {{{"h", "help"}, "Show this text."},
         {"version", "Show the version."},
         {"view", "A view, as `memsample report --help` lists them.", "VIEW"},
         {"export", "Write the view (by default the heatmap) as .png, .svg, .pdf or .csv, and exit. Needs no display.",
          "FILE"},
         {"compare", "Compare with this earlier session, or folder of runs, in the view diff. May be repeated.",
          "BEFORE"},
         {"window", "Export the whole window, and not the view alone."},
         {"size", "The window's size, such as 1400x860.", "WxH"},
         {"theme", "light, dark or system.", "THEME"},
         {"side-by-side", "Show the heatmap's phases side by side."},
         {"overlay", "Overlay phases, objects, functions, lines or threads on the reuse curve.", "WHAT"},
         {"alloc-fn", "This function only wraps the allocator: name its blocks by its caller. May be repeated.",
          "GLOB"},
         {"source-map", "Sources that were in the folder OLD are now in NEW. May be repeated.", "OLD=NEW"}});
    for (const SelectionOption& option : selection_options()) {
        parser.addOption({option.name, option.help, option.value_name});
    }
}

QString choice(const QCommandLineParser& parser, const QString& option, const QStringList& choices,
               const QString& otherwise) {
    if (parser.isSet(option) && !choices.contains(parser.value(option))) {
        throw Error("--{}: '{}' is not one of: {}", option.toStdString(), parser.value(option).toStdString(),
                    choices.join(", ").toStdString());
    }
    return parser.isSet(option) ? parser.value(option) : otherwise;
}

Opening opening_from(const QCommandLineParser& parser) {
    Opening opening{parser.isSet("export") && !parser.isSet("window") ? "heatmap" : ""};
    std::ranges::transform(parser.values("compare"), std::back_inserter(opening.compared.before), to_path);
    opening.compared.after = {to_path(parser.positionalArguments().value(0, "."))};
    if (parser.isSet("compare") && parser.value("view").trimmed().toLower() == (parser.isSet("view") ? "diff" : "")) {
        opening.view = "diff";
    } else if (parser.isSet("view")) {
        opening.view = shown(find_view(parser.value("view").toStdString()).name);
    }
    for (const SelectionOption& option : selection_options()) {
        if (parser.isSet(option.name)) {
            option.apply(opening.selection, parser.value(option.name).toStdString());
        }
    }
    for (const QString& glob : parser.values("alloc-fn")) {
        opening.wrappers.push_back(glob.trimmed().toStdString());
    }
    opening.side_by_side = parser.isSet("side-by-side");
    opening.overlay = choice(parser, "overlay", {"none", "phases", "objects", "functions", "lines", "threads"}, "none");
    return opening;
}

/// A comparison has its own warnings, of the runs on both sides.
void say_warnings(const Page& page, const Session& session, const std::filesystem::path& path) {
    std::vector<std::string> warnings;
    for (const QString& warning : page.property("warnings").toStringList()) {
        warnings.push_back(warning.toStdString());
    }
    if (warnings.empty()) {
        session.check_chunks({});
        warnings = flaw_warnings(session, path);
        std::ranges::copy(loss_warnings(session.tables(), path), std::back_inserter(warnings));
        if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
            std::ranges::copy(missing_file_warnings(files_of_one_run({path}, {})), std::back_inserter(warnings));
        }
    }
    for (const std::string& warning : warnings) {
        std::cerr << "memsample-gui: warning: " << printable(warning) << '\n';
    }
}

void export_and_close(MainWindow& window, const QCommandLineParser& parser, const Opening& opening,
                      const std::filesystem::path& path) {
    wait_for_jobs();
    if (!window.error().isEmpty()) {
        throw Error("{}", window.error().toStdString());
    }
    Page* page = nullptr;
    if (SessionView* const session = window.session()) {
        page = opening.view.isEmpty() ? &session->current_page() : &session->show_view(opening.view);
        if (!parser.isSet("window")) {
            session->show_alone(*page);
        }
        wait_for_jobs();
        say_warnings(*page, session->workspace().profile()->session(), path);
        if (page->property("error").isValid()) {
            throw Error("{}", page->property("error").toString().toStdString());
        }
    }
    export_view(page == nullptr || parser.isSet("window") ? static_cast<QWidget&>(window) : *page,
                parser.value("export"));
}

int run_window(const QCommandLineParser& parser) {
    const bool exports = parser.isSet("export");
    if (parser.positionalArguments().size() > 1) {
        throw Error("name one session or folder");
    }
    if (exports) {
        check_export_name(parser.value("export"));
    }
    const Opening opening = opening_from(parser);
    apply_theme(choice(parser, "theme", {"light", "dark", "system"},
                       exports ? "light" : QSettings().value("theme").toString()));
    MainWindow window(!exports);
    for (const QString& mapping : parser.values("source-map")) {
        window.source_map.push_back(parse_source_mapping(mapping.toStdString()));
    }
    if (parser.isSet("size")) {
        const std::vector<std::string> sides = split(parser.value("size").toLower().toStdString(), 'x');
        window.resize(static_cast<int>(parse_whole(sides.front(), 400, 8000)),
                      static_cast<int>(parse_whole(sides.back(), 300, 8000)));
    }
    window.show();
    std::filesystem::path path = opening.compared.after.front();
    if (parser.isSet("compare")) {
        // The other views show the last of the later runs.
        const std::vector<RunFile> last = runs_in(opening.compared.after, {}).back();
        path = last.size() == 1 ? last.front().path : path;
        window.open(path, opening);
    } else if (parser.positionalArguments().empty()) {
        window.list_folder(to_path(QDir::currentPath()));
    } else {
        window.open(path, opening);
    }
    if (!exports) {
        return QApplication::exec();
    }
    export_and_close(window, parser, opening, path);
    return 0;
}

QIcon program_icon() {
    QPixmap picture(128, 128);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    QSvgRenderer(QString(":/memsample.svg")).render(&painter);
    return picture;
}

} // namespace
} // namespace memsample

int main(int argc, char** argv) try {
    using namespace memsample;
    QCommandLineParser parser;
    add_options(parser);
    QStringList arguments;
    std::ranges::transform(std::span(argv, static_cast<std::size_t>(argc)), std::back_inserter(arguments),
                           [](const char* word) { return QFile::decodeName(word); });
    if (!parser.parse(arguments)) {
        throw Error("{} See `memsample-gui --help`.", parser.errorText().toStdString());
    }
    if (parser.isSet("export") || parser.isSet("help") || parser.isSet("version")) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        // Without a desktop Qt has much to say, and none of it matters here.
        qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString&) {});
    } else if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
               qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        throw Error("there is no display; use --export FILE.png, or `memsample report`");
    }
    const QApplication application(argc, argv);
    QApplication::setOrganizationName("memsample");
    QApplication::setApplicationName("memsample-gui");
    QApplication::setWindowIcon(program_icon());
    if (parser.isSet("help") || parser.isSet("version")) {
        std::cout << (parser.isSet("help") ? parser.helpText().toStdString() : "memsample-gui " MEMSAMPLE_VERSION "\n");
        return 0;
    }
    // Cancelled work must end before the application does.
    const auto wait_for_workers = qScopeGuard([] { QThreadPool::globalInstance()->waitForDone(); });
    return run_window(parser);
} catch (const std::exception& error) {
    std::cerr << "memsample-gui: " << memsample::printable(error.what()) << '\n';
    return 1;
}
