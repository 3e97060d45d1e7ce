#include "pages/allocation_page.hpp"

#include "analysis/access_patterns.hpp"
#include "report/source_view.hpp"

namespace memsample {
namespace {

/// From a part of a long session, since the table above is reading all of it. 0 if there is none.
Id heaviest_object(const Profile& profile, const Selection& selection, const Job& job) {
    std::vector<double> weights(profile.objects().size());
    for (const PatternUse& use : survey_patterns(profile, selection, nullptr, job)) {
        weights[use.object] += use.object != 0 ? use.weight : 0;
    }
    return static_cast<Id>(std::ranges::max_element(weights) - weights.begin());
}

Table origin_table(const Profile& profile, const DataObject& object, const SourceMap& source_map) {
    std::vector<CodePlace> places;
    for (Id chain = object.chain; chain != 0; chain = profile.chains().caller(chain)) {
        places.push_back(profile.chains().place(chain));
    }
    if (places.empty() && object.line != 0) {
        places.push_back(
            {.file = object.file, .line = object.line, .module = profile.tables().modules[object.module].path});
    }
    return Table::of(places, [&](Table& table, const CodePlace& place) {
        table.subject().file = place.file;
        table.subject().line = place.line;
        table.put("function", "function", Style::symbol, known_if(object.chain != 0, place.label()));
        table.put("file", "source", Style::place, known(place.file));
        table.put("line", "", Style::number, known(place.line));
        table.put("module", "module", Style::path, known(place.module));
        table.put("text", "text", Style::text, known(text_of_line(place.file, place.line, source_map)));
    });
}

} // namespace

AllocationPage::AllocationPage(Workspace& workspace) : Page(workspace, "allocation", "Allocation") {
    follow(Follows::focus);
    controls().addWidget(make_button("to line", "Show its main line",
                                     [this] { this->workspace().lead_to("source", {.object = object_}); }));
    controls().addWidget(make_button("to plot", "Show its pattern",
                                     [this] { this->workspace().lead_to("pattern", {.object = object_}); }));
    contents().addWidget(heading_);
    contents().addWidget(frames_, 1);
    lead_rows_to_lines(*frames_);
}

void AllocationPage::refresh() {
    const Id wanted = workspace().focus().object;
    const SourceMap& source_map = workspace().session.source_map;
    compute(
        fmt::format("{} {}", wanted, source_map.size()),
        [wanted, source_map](const Profile& profile, const Selection& selection, const Job& job) {
            const Id object = wanted != 0 ? wanted : heaviest_object(profile, selection, job);
            return Result{object, origin_table(profile, profile.objects()[object], source_map)};
        },
        [this](const auto& result) { show_result(*result); });
}

void AllocationPage::show_result(const Result& result) {
    const DataObject& object = workspace().profile()->objects()[result.object];
    object_ = result.object;
    frames_->set_table(result.frames);
    const QString name = shown(object.label() + (object.size != 0 ? ", of " + format_size(object.size) + "," : ""));
    heading_->setText(
        name + (object.chain == 0 ? " is declared here:" : " was allocated by these calls, the innermost first:"));
    if (object_ == 0) {
        show_message("No selected sample has an object.");
    } else if (result.frames.rows.empty()) {
        show_message(name + " has no known allocation or declaration.");
    }
}

} // namespace memsample
