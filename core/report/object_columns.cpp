#include "report/object_columns.hpp"

namespace memsample {

void put_object_name(Table& table, std::string_view key, std::string_view heading, const DataObject& object) {
    table.put(key, "", Style::text, known(object.name));
    table.put("", heading, Style::text, known(object.label()), ColumnRole::object);
}

void put_source_label(Table& table, const SourceLabel& source, const std::string& name) {
    table.put("label", "", Style::text, source.text.empty() ? name : source.text);
    table.put("type", "", Style::text, known(source.type));
    table.put("count", "", Style::count, known(source.count));
    table.put("variable", "", Style::text, known(source.variable));
}

std::map<Id, SourceLabel> labels_of_chains(const Profile& profile, const HeapHistory& history) {
    std::map<Id, std::vector<LabelledBlock>> blocks;
    for (const LargeBlock& block : history.largest) {
        blocks[block.chain].push_back({block.call, block.size, profile.objects().owner_of(block.address, block.birth)});
    }
    std::map<Id, SourceLabel> labels;
    for (const auto& [chain, own] : blocks) {
        if (const auto use = history.chains.find(chain);
            use != history.chains.end() && use->second.level.tracked_blocks <= own.size()) {
            labels[chain] = profile.objects().block_labels().of_blocks(own);
        }
    }
    std::map<std::string, std::vector<Id>> namesakes;
    for (const auto& [chain, label] : labels) {
        namesakes[label.text].push_back(chain);
    }
    namesakes.erase("");
    for (const auto& [text, chains] : namesakes) {
        for (const auto& [chain, distinction] : profile.chains().distinctions_among(chains)) {
            labels[chain].text += distinction;
        }
    }
    return labels;
}

} // namespace memsample
