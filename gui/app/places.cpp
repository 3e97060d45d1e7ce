#include "app/places.hpp"

#include "pages/allocation_page.hpp"
#include "pages/assembly_page.hpp"
#include "pages/close_up_page.hpp"
#include "pages/diff_page.hpp"
#include "pages/fields_page.hpp"
#include "pages/heap_page.hpp"
#include "pages/heatmap_page.hpp"
#include "pages/mappings_page.hpp"
#include "pages/messages_page.hpp"
#include "pages/misses_page.hpp"
#include "pages/overhead_page.hpp"
#include "pages/overview_page.hpp"
#include "pages/reuse_page.hpp"
#include "pages/source_page.hpp"
#include "pages/table_page.hpp"
#include "pages/tree_page.hpp"
#include "pages/try_page.hpp"
#include "report/sharing_view.hpp"

namespace memsample {
namespace {

using TableRole = TablePage::Role;

/// The first pane gets `upper_part` of the height, in percent.
WindowPlace place_with(WindowPlace place, int upper_part = 50) {
    place.splitter = new QSplitter(Qt::Vertical);
    place.splitter->setChildrenCollapsible(false);
    for (Pane* const pane : place.panes) {
        place.splitter->addWidget(pane);
    }
    place.splitter->setSizes({100 * upper_part, 100 * (100 - upper_part)});
    return place;
}

WindowPlace code_place(Workspace& workspace) {
    const SessionContents& contents = workspace.session.contents;
    const std::array trees{new TreePage(workspace, TreePage::Form::top_down),
                           new TreePage(workspace, TreePage::Form::bottom_up),
                           new TreePage(workspace, TreePage::Form::flames)};
    auto* const upper = new Pane(workspace, {new TablePage(workspace, "code", "Flat", TableRole::master),
                                             new TablePage(workspace, "loops", "Loops", TableRole::master), trees[0],
                                             trees[1], trees[2]});
    for (const Page* const tree : contents.call_tree ? std::span<TreePage* const>() : trees) {
        upper->hide_tab(*tree);
    }
    auto* const source = new SourcePage(workspace);
    auto* const assembly = new AssemblyPage(workspace);
    auto* const lower = new Pane(workspace, {source, assembly});
    source->on_no_source = [&workspace, lower, assembly] {
        if (workspace.view() != "source") {
            lower->show_page(*assembly);
        }
    };
    return place_with(
        {"Code", "Lines, loops and callers, with their source and assembly", false, contents.samples, {upper, lower}},
        42);
}

WindowPlace data_place(Workspace& workspace) {
    const SessionContents& contents = workspace.session.contents;
    auto* const sharing = new TablePage(workspace, "sharing", "Sharing", TableRole::detail);
    sharing->make_report_with(sharing_around_object_view);
    auto* const lower = new Pane(
        workspace, {new AllocationPage(workspace), new FieldsPage(workspace), sharing, new MappingsPage(workspace)});
    if (!contents.threads) {
        lower->hide_tab(*sharing);
    }
    return place_with(
        {"Data",
         "Objects, with their fields, sharing, allocation and mapping",
         false,
         contents.addresses,
         {new Pane(workspace, {new TablePage(workspace, "objects", "Objects", TableRole::master)}), lower}},
        42);
}

/// Each page comes with whether the session has data for it.
Pane* pane_of(Workspace& workspace, const std::vector<std::pair<Page*, bool>>& pages) {
    std::vector<Page*> all;
    std::ranges::transform(pages, std::back_inserter(all), [](const auto& entry) { return entry.first; });
    auto* const pane = new Pane(workspace, std::move(all));
    for (const auto& [page, has_data] : pages) {
        if (!has_data) {
            pane->hide_tab(*page);
        }
    }
    return pane;
}

WindowPlace processes_place(Workspace& workspace) {
    const SessionContents& has = workspace.session.contents;
    return place_with(
        {has.ranks ? "Ranks" : "Processes",
         "Processes, ranks and their messages",
         false,
         has.processes || has.messages,
         {pane_of(workspace, {{new TablePage(workspace, "ranks", "Ranks", TableRole::owners), has.ranks},
                              {new TablePage(workspace, "processes", "Processes", TableRole::owners), true},
                              {new MessagesPage(workspace), has.messages}})}});
}

} // namespace

std::vector<WindowPlace> make_places(Workspace& workspace, Timeline& timeline) {
    const SessionContents& has = workspace.session.contents;
    const auto alone = [&workspace](Page* page) { return std::vector{new Pane(workspace, {page})}; };
    return {
        place_with({"Overview", "The verdict, and what to change", false, true, alone(new OverviewPage(workspace))}),
        place_with({"Patterns",
                    "Addresses over time, and a close-up of one loop",
                    false,
                    has.addresses,
                    {new Pane(workspace, {new HeatmapPage(workspace, timeline)}, Qt::BottomEdge),
                     new Pane(workspace, {new CloseUpPage(workspace), new TablePage(workspace, "phases", "Phases")})}},
                   53),
        code_place(workspace),
        data_place(workspace),
        place_with({"Cache",
                    "Reuse distances, misses by cause, and measured levels",
                    false,
                    has.addresses,
                    {pane_of(workspace, {{new ReusePage(workspace), true},
                                         {new MissesPage(workspace), has.exact_accesses},
                                         {new TablePage(workspace, "levels", "Levels"), has.levels}})}}),
        place_with({"Heap", "Live bytes over time, by the calls that allocated them", false, has.heap,
                    alone(new HeapPage(workspace))}),
        processes_place(workspace),
        place_with(
            {"Compare", "What has changed since an earlier recording", true, true, alone(new DiffPage(workspace))}),
        place_with({"Overhead", "What recording costs", true, true, alone(new OverheadPage(workspace))}),
        place_with({"Try", "Measure a fix without an edit of the source", true, true, alone(new TryPage(workspace))}),
    };
}

QString window_view_named(const QString& name) {
    const std::map<QString, QString> other_names{{"overview", "summary"}, {"patterns", "heatmap"},
                                                 {"top-down", "calls"},   {"data", "objects"},
                                                 {"cache", "reuse"},      {"compare", "diff"}};
    QStringList names{"bottom-up", "flame", "allocation", "misses", "diff"};
    for (const View& view : all_views()) {
        names.push_back(shown(view.name));
    }
    QString wanted = name.trimmed().toLower();
    if (names.contains(wanted)) {
        return wanted;
    }
    if (other_names.contains(wanted)) {
        return other_names.at(wanted);
    }
    std::ranges::transform(other_names, std::back_inserter(names), [](const auto& entry) { return entry.first; });
    names.sort();
    throw Error("'{}' is not one of: {}", name.toStdString(), names.join(", ").toStdString());
}

} // namespace memsample
