#include "profile/block_labels.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// The count is the first dimension, so 10 of `double[3]` are `double[10][3]`.
std::string counted_type(std::string type, std::uint64_t count) {
    if (count > 1) {
        const std::size_t name_end = type.find_last_not_of("[]0123456789");
        const std::size_t dimensions = type.find('[', name_end != std::string::npos ? name_end : 0);
        type.insert(std::min(dimensions, type.size()), fmt::format("[{}]", count));
    }
    return type;
}

std::string label_text(const SourceLabel& label, std::string_view place) {
    const bool has_both = !label.type.empty() && !label.variable.empty();
    return fmt::format("{}{}{}, {}", counted_type(label.type, label.count), has_both ? " " : "", label.variable, place);
}

/// The line to show; empty if the description is of code that the chain leaves out, such as an interpreter's.
std::string place_in_chain(const Tables& tables, const HeapChains& chains, const BlockDescription& description) {
    const Id innermost = chains.of_call(description.call);
    std::string text = file_and_line(tables.texts[description.file], description.line);
    for (Id chain = innermost; chain != 0; chain = chains.caller(chain)) {
        if (const CodePlace& place = chains.place(chain);
            place.line != 0 && place.line == description.line && place.file == tables.texts[description.file]) {
            return text;
        }
    }
    // The line may be in a function that left no frame, or in one that the user has called a wrapper.
    return chains.place(innermost).module == tables.modules[description.module].path ? text : "";
}

} // namespace

bool SourceLabel::goes_by(const std::string& glob) const {
    if (!text.empty() && (name_matches(glob, text) || glob == text.substr(0, text.rfind(", ")))) {
        return true;
    }
    const std::size_t separator = variable.find_last_of(".>%*");
    const std::string member = variable.substr(separator != std::string::npos ? separator + 1 : 0);
    return name_matches(glob, variable) || name_matches(glob, member.substr(0, member.find('[')));
}

SourceLabel label_of_variable(const Tables& tables, const Variable& variable) {
    SourceLabel label{.type = tables.texts[variable.type_name], .variable = tables.texts[variable.name]};
    label.count = count_of({.element_bytes = variable.element_bytes}, variable.size);
    if (variable.offset >= thread_local_origin) {
        label.text = label_text(label, "thread-local");
    }
    return label;
}

std::uint64_t count_of(const BlockDescription& description, std::uint64_t size) {
    const std::uint64_t bytes = size - std::min(size, description.header_bytes);
    return description.element_bytes != 0 && bytes % description.element_bytes == 0 ? bytes / description.element_bytes
                                                                                    : 0;
}

BlockLabels::BlockLabels(const Tables& tables, const HeapChains& chains) : tables_(tables) {
    for (const BlockDescription& description : tables.block_descriptions) {
        if (std::string place = place_in_chain(tables, chains, description); !place.empty()) {
            descriptions_[description.call] = description;
            places_[description.call] = std::move(place);
        }
    }
}

const BlockDescription* BlockLabels::description_of(Id call) const {
    const auto found = descriptions_.find(call);
    return found != descriptions_.end() ? &found->second : nullptr;
}

SourceLabel BlockLabels::of_blocks(std::span<const LabelledBlock> blocks) const {
    SourceLabel common;
    const std::string* place = nullptr;
    for (const LabelledBlock& block : blocks) {
        SourceLabel own{.variable = std::string(block.owner)};
        if (const BlockDescription* const description = description_of(block.call)) {
            own.type = tables_.texts[description->type_name];
            own.count = count_of(*description, block.size);
            own.variable = block.owner.empty() ? tables_.texts[description->variable] : own.variable;
            place = &places_.at(block.call);
        }
        if (&block == &blocks.front()) {
            common = own;
        }
        common.type = own.type == common.type ? own.type : "";
        common.count = own.count == common.count && !common.type.empty() ? own.count : 0;
        common.variable = own.variable == common.variable ? own.variable : "";
    }
    // A bare type says less than the site does.
    if (place != nullptr && (common.count != 0 || !common.variable.empty())) {
        common.text = label_text(common, *place);
    }
    return common;
}

} // namespace memsample
