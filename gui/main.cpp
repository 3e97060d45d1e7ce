#include "app/main_window.hpp"
#include "report/completeness.hpp"
#include "report/source_view.hpp"
#include "store/join/missing_files.hpp"
#include "widgets/theme.hpp"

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
         {"view",
          "overview, patterns, code, data, cache or heap; top-down, bottom-up, flame, allocation or misses; or any "
          "view that `memsample report --help` lists.",
          "VIEW"},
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
         {"source-map", "Sources that were in the folder OLD are now in NEW. May be repeated.", "OLD=NEW"},
         {"debug-dir", "Also look for the recorded binaries in DIR, for their assembly. May be repeated.", "DIR"}});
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
    if (parser.isSet("view")) {
        opening.view = window_view_named(parser.value("view"));
    } else if (parser.isSet("compare")) {
        opening.view = "diff";
    }
    if (opening.view == "diff" && !parser.isSet("compare")) {
        throw Error("the view diff needs --compare BEFORE");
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
void say_warnings(SessionView& view, const std::filesystem::path& path) {
    const Session& session = view.workspace().profile()->session();
    std::vector<std::string> warnings = view.comparison().warnings();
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

void export_and_close(MainWindow& window, const QCommandLineParser& parser) {
    wait_for_jobs();
    if (!window.error().isEmpty()) {
        throw Error("{}", window.error().toStdString());
    }
    Exported exported{{&window}};
    if (SessionView* const session = window.session()) {
        const Page& page = session->page(session->workspace().view());
        if (!parser.isSet("window")) {
            session->show_alone();
        }
        wait_for_jobs();
        // Warnings name the file as the user did.
        const std::filesystem::path typed = to_path(parser.positionalArguments().value(0, "."));
        const std::filesystem::path& opened = session->workspace().session.path;
        std::error_code ignored;
        say_warnings(*session, std::filesystem::equivalent(typed, opened, ignored) ? typed : opened);
        if (!page.error().isEmpty()) {
            throw Error("{}", page.error().toStdString());
        }
        exported = parser.isSet("window") ? exported : exported_view(session->workspace(), page);
    }
    export_view(exported, parser.value("export"));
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
    std::ranges::transform(parser.values("debug-dir"), std::back_inserter(window.search_paths.debug_dirs), to_path);
    if (parser.isSet("size")) {
        const std::vector<std::string> sides = split(parser.value("size").toLower().toStdString(), 'x');
        window.resize(static_cast<int>(parse_whole(sides.front(), 400, 8000)),
                      static_cast<int>(parse_whole(sides.back(), 300, 8000)));
    }
    window.show();
    if (parser.isSet("compare")) {
        window.open_comparison(opening);
    } else if (parser.positionalArguments().empty()) {
        window.list_folder(to_path(QDir::currentPath()));
    } else {
        window.open(opening.compared.after.front(), opening);
    }
    if (!exports) {
        return QApplication::exec();
    }
    export_and_close(window, parser);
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
