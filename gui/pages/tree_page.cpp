#include "pages/tree_page.hpp"

#include "report/calls_view.hpp"
#include "report/share_words.hpp"

namespace memsample {
namespace {

constexpr std::size_t most_tree_rows = 20'000;
constexpr std::array<std::pair<const char*, const char*>, 3> tree_names{
    {{"calls", "Top-down"}, {"bottom-up", "Bottom-up"}, {"flame", "Flame graph"}}};

std::vector<FlameFrame> frames_of_tree(const FunctionTree& tree, const StreamChoice& streams) {

    std::vector<FlameFrame> frames(tree.size());
    for (std::size_t index = 0; index < tree.size(); ++index) {
        const FunctionNode& node = tree[index];
        const Share share = streams.share_of(node.tally(), tree.front().tally());
        frames[index] = {
            node.depth,
            frames[index].start,
            node.all.sum,
            index == 0 ? "all" : shown(short_name(node.name)),
            shown(index == 0 || streams.traits.is_complete ? format_percent(share.value) : range_text(share)),
            {node.site, 0, std::string(node.place.file), node.place.line}};
        for (double start = frames[index].start; const std::uint32_t child : node.children) {
            frames[child].start = std::exchange(start, start + tree[child].all.sum);
        }
    }
    return frames;
}

std::vector<Id> heaviest_objects(const std::vector<StackTally>& stacks) {
    constexpr std::size_t most = 30;
    std::map<Id, std::uint64_t> weights;
    for (const StackTally& stack : stacks) {
        weights[stack.object] += stack.weight;
    }
    weights.erase(0);
    std::vector<Id> objects;
    std::ranges::transform(weights, std::back_inserter(objects), [](const auto& entry) { return entry.first; });
    std::ranges::stable_sort(objects, std::greater(), [&](Id object) { return weights[object]; });
    objects.resize(std::min(objects.size(), most));
    return objects;
}

} // namespace

TreePage::TreePage(Workspace& workspace, Form form)
    : Page(workspace, tree_names.at(static_cast<std::size_t>(form)).first,
           tree_names.at(static_cast<std::size_t>(form)).second),
      form_(form) {
    object_->setObjectName("data");
    object_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    object_->setMinimumContentsLength(18);
    connect(object_, &QComboBox::activated, this,
            [this] { this->workspace().select(&Selection::object, object_->currentData().toString().toStdString()); });
    tolerance_->setObjectName("tolerance");
    tolerance_->addItem("Exact", 0.0);
    for (const int percent : {1, 5, 20}) {
        tolerance_->addItem(QString("Merge subtrees within %1%").arg(percent), percent / 100.0);
    }
    connect(tolerance_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    controls().addWidget(object_);
    controls().addWidget(tolerance_);
    const bool is_of_trace = has_call_tree(workspace.profile()->tables());
    object_->setVisible(!is_of_trace);
    tolerance_->setVisible(is_of_trace);

    contents().addWidget(facts_);
    if (form == Form::flames) {
        flames_ = new FlamePlot(workspace);
        flames_->on_picked = [&workspace](const FlameFrame& frame) { workspace.set_focus(frame.focus); };
        contents().addWidget(flames_->scroller(), 1);
        return;
    }
    tree_ = new TreeView("tree");
    tree_->opens_by_itself = form == Form::top_down;
    tree_->on_current = [&workspace](const RowSubject& subject) { workspace.set_focus(Focus::on(subject)); };
    tree_->on_chosen = [&workspace](const RowSubject& subject) {
        workspace.select(subject.narrow(workspace.selection()));
    };
    contents().addWidget(tree_, 1);
}

std::vector<QWidget*> TreePage::picture() const {
    return flames_ != nullptr && why_empty().isEmpty() ? std::vector<QWidget*>{flames_} : Page::picture();
}

TreePage::Result TreePage::from_tree(const Profile& profile, const FunctionTree& tree, const StreamChoice& streams,
                                     Form form) {
    return {function_tree_report(profile, tree, streams, most_tree_rows),
            form == Form::flames ? frames_of_tree(tree, streams) : std::vector<FlameFrame>()};
}

TreePage::Result TreePage::from_samples(const Profile& profile, const Selection& selection, Form form,
                                        KeptResults& kept, const Job& job) {
    // One scan serves all three forms, and every object.
    Selection of_all_data = selection;
    of_all_data.object.clear();
    const StreamChoice streams = fittest_streams(profile, selection, Purpose::waits);
    const auto all = kept.get("stacks", of_all_data, [&] { return tally_stacks(profile, of_all_data, streams, job); });
    std::vector<StackTally> stacks = *all;
    if (!selection.object.empty()) {
        const std::vector<char> is_wanted = objects_named(profile, selection.object);
        std::erase_if(stacks, [&](const StackTally& stack) { return is_wanted[stack.object] == 0; });
    }
    const TreeDirection direction = form == Form::bottom_up ? TreeDirection::bottom_up : TreeDirection::top_down;
    Result result =
        from_tree(profile, tree_of_stacks(profile, std::move(stacks), direction, job.quiet()), streams, form);
    result.objects = heaviest_objects(*all);
    return result;
}

TreePage::Result TreePage::from_trace(const Profile& profile, const Selection& selection, Form form,
                                      const CallTree& calls, const Job& job) {
    Report exact = calls_report(profile, calls, {.selection = selection, .top = most_tree_rows}, job);
    if (form == Form::top_down) {
        return {std::move(exact)};
    }
    const TreeDirection direction = form == Form::bottom_up ? TreeDirection::bottom_up : TreeDirection::top_down;
    Result result = from_tree(profile, tree_of_calls(profile, calls, selection, direction, job),
                              fittest_streams(profile, {}), form);
    result.report.notes = std::move(exact.notes);
    return result;
}

void TreePage::refresh() {
    if (!workspace().session.contents.call_tree) {
        show_empty({});
        return;
    }
    const double tolerance = tolerance_->currentData().toDouble();
    compute(
        std::to_string(tolerance),
        [kept = workspace().kept, form = form_, tolerance](const Profile& profile, const Selection& selection,
                                                           const Job& job) {
            if (!has_call_tree(profile.tables())) {
                return from_samples(profile, selection, form, *kept, job);
            }
            const auto calls =
                kept->get(fmt::format("tree {}", tolerance), {}, [&] { return CallTree(profile, tolerance, {}, job); });
            return from_trace(profile, selection, form, *calls, job.quiet());
        },
        [this](const auto& result) { show_result(*result); });
}

void TreePage::show_result(const Result& result) {
    const QString selected = QString::fromStdString(selection().object);
    object_->clear();
    object_->addItem("All data");
    for (const Id object : result.objects) {
        object_->addItem(shown(fitted(workspace().profile()->objects()[object].label(), 60)), QString::number(object));
    }
    if (!selected.isEmpty() && object_->findData(selected) < 0) {
        object_->addItem("The selected data", selected);
    }
    object_->setCurrentIndex(selected.isEmpty() ? 0 : object_->findData(selected));

    table_ = result.report.table;
    facts_->setText(facts_text(result.report.facts));
    facts_->setVisible(!facts_->text().isEmpty());
    set_notes(result.report.notes);
    if (table_.rows.empty()) {
        show_empty(result.report.notes);
    } else if (flames_ != nullptr) {
        flames_->set_frames(result.frames);
    } else {
        tree_->set_table(table_);
    }
}

} // namespace memsample
