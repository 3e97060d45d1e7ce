#include "pages/allocation_page.hpp"

#include "pages/source_page.hpp"

namespace memsample {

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
    if (workspace().focus().object != 0) {
        show_contents();
        show_object(workspace().focus().object);
        return;
    }
    compute(
        "",
        [kept = workspace().kept](const Profile& profile, const Selection& selection, const Job& job) {
            const std::vector<Group> groups =
                breakdown_for(profile, selection, {}, *kept, job)->groups({Key::object}, true);
            return groups.empty() ? Id{0} : groups.front().object;
        },
        [this](const auto& heaviest) { show_object(*heaviest); });
}

void AllocationPage::show_object(Id id) {
    const Profile& profile = *workspace().profile();
    const DataObject& object = profile.objects()[id];
    object_ = id;
    std::vector<CodePlace> places;
    for (Id chain = object.chain; chain != 0; chain = profile.chains().caller(chain)) {
        places.push_back(profile.chains().place(chain));
    }
    const bool is_declared = places.empty() && object.line != 0;
    if (is_declared) {
        places.push_back(
            {.file = object.file, .line = object.line, .module = profile.tables().modules[object.module].path});
    }
    frames_->set_table(Table::of(places, [&](Table& table, const CodePlace& place) {
        table.subject().file = place.file;
        table.subject().line = place.line;
        table.put("function", "function", Style::symbol, known_if(!is_declared, place.label()));
        table.put("file", "source", Style::place, known(place.file));
        table.put("line", "", Style::number, known(place.line));
        table.put("module", "module", Style::path, known(place.module));
    }));
    const QString name = shown(object.label() + (object.size != 0 ? ", of " + format_size(object.size) + "," : ""));
    heading_->setText(name +
                      (is_declared ? " is declared here:" : " was allocated by these calls, the innermost first:"));
    if (id == 0) {
        show_message("No selected sample has an object.");
    } else if (places.empty()) {
        show_message(name + " has no known allocation or declaration.");
    }
}

} // namespace memsample
