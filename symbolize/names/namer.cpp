#include "names/namer.hpp"

#include "names/allocation_namer.hpp"
#include "names/module_names.hpp"

namespace memsample {

struct Namer::OpenModule {
    OpenModule(const ModuleFiles& files, FileFinder& finder, const std::stop_token& stop)
        : id(files.module.id), names(files, finder, stop) {}

    Id id;
    ModuleNames names;
    std::set<std::uint64_t> given_variables;
    bool split_file_noted = false;
};

Namer::Namer(SessionWriter& writer, SearchPaths paths, Id first_text, Id first_type, std::stop_token stop)
    : writer_(writer), finder_(std::move(paths)), stop_(std::move(stop)), next_text_(first_text),
      next_type_(first_type) {}

Namer::~Namer() = default;

Namer::OpenModule& Namer::open(const ModuleFiles& files) {
    constexpr std::size_t max_open_modules = 128;
    if (const auto found = std::ranges::find(modules_, files.module.id, &OpenModule::id); found != modules_.end()) {
        modules_.splice(modules_.begin(), modules_, found);
    } else {
        modules_.emplace_front(files, finder_, stop_);
        if (modules_.size() > max_open_modules) {
            modules_.pop_back();
        }
    }
    return modules_.front();
}

Id Namer::intern(const std::string& text) {
    constexpr std::size_t max_name_bytes = 16 * kib;
    constexpr std::size_t max_remembered_bytes = 8 * mib;
    if (text.empty()) {
        return 0;
    }
    if (text_bytes_ > max_remembered_bytes) {
        // Texts that come again are then stored again, which readers don't mind.
        texts_.clear();
        text_bytes_ = 0;
    }
    const auto [entry, added] = texts_.try_emplace(text, next_text_);
    if (added) {
        writer_.add(Text{next_text_++, text.substr(0, max_name_bytes)});
        text_bytes_ += text.size() + 2 * sizeof *entry;
    }
    return entry->second;
}

std::vector<SourceFrame> Namer::find_frames(const ModuleFiles& files, std::uint64_t offset, bool with_lines) {
    OpenModule& module = open(files);
    std::vector<SourceFrame> frames = module.names.frames_at(offset, with_lines);
    if (!module.split_file_noted && !module.names.missing_split_file().empty()) {
        module.split_file_noted = true;
        notes_.push_back(
            fmt::format("{} was not found, or is another user's, so inlined functions in {} are not told apart.",
                        module.names.missing_split_file(), base_name(files.module.path)));
    }
    return frames;
}

void Namer::write_frames(Id site, const std::vector<SourceFrame>& frames) {
    for (std::uint32_t depth = 0; const SourceFrame& frame : frames) {
        writer_.add(Frame{site, depth++, intern(frame.function), intern(frame.file), frame.line});
    }
}

Id Namer::write_type(const SourceType* type) {
    if (type == nullptr || type->id != 0) {
        return type != nullptr ? type->id : 0;
    }
    std::string identity = fmt::format("{} {}", type->name, type->size);
    for (const SourceType::Member& member : type->members) {
        identity += fmt::format(" {} {} {}", member.name, member.offset, write_type(member.type.get()));
    }
    const auto [known, added] = types_.try_emplace(std::hash<std::string>()(identity), next_type_);
    if (added) {
        writer_.add(Type{next_type_++, intern(type->name), type->size});
        for (const SourceType::Member& member : type->members) {
            writer_.add(Member{known->second, member.offset, member.size, intern(member.name),
                               write_type(member.type.get()), member.is_array});
        }
    }
    return type->id = known->second;
}

void Namer::write_site_type(const ModuleFiles& files, Id site, std::uint64_t offset, std::vector<TypeClue> clues) {
    if (const TypedPlace place = open(files).names.type_access(offset, std::move(clues)); place.type) {
        writer_.add(SiteType{site, write_type(place.type.get()), place.offset});
    }
}

void Namer::write_block_description(Id call, std::span<const AllocatingCall> frames) {
    AllocationNamer namer;
    Id module = 0;
    for (const AllocatingCall& frame : frames) {
        const bool had_place = namer.result().place.line != 0;
        const bool goes_on = frame.files ? open(*frame.files).names.add_call(namer, frame.offset, *frame.clues)
                                         : namer.add_runtime(*frame.clues);
        module = frame.files && !had_place ? frame.files->module.id : module;
        if (!goes_on) {
            break;
        }
    }
    const SourceBlock& block = namer.result();
    if (block.place.line != 0 && (!block.variable.empty() || !block.element.name.empty())) {
        writer_.add(BlockDescription{call, intern(block.variable), intern(block.element.name),
                                     write_type(block.element.layout.get()), block.element.size, block.header, module,
                                     intern(block.place.file), block.place.line});
    }
}

std::vector<SourceVariable> Namer::find_variables(const ModuleFiles& files, std::int64_t stretch) {
    OpenModule& module = open(files);
    std::vector<SourceVariable> variables = module.names.variables_in(stretch, data_stretch_bytes);
    std::erase_if(variables, [&](const SourceVariable& variable) {
        return !module.given_variables.insert(variable.address).second;
    });
    return variables;
}

void Namer::write_variable(Id module, const SourceVariable& variable) {
    writer_.add(Variable{module, static_cast<std::int64_t>(variable.address), variable.size, intern(variable.name),
                         intern(variable.file), variable.line, write_type(variable.type.get()),
                         intern(variable.element.name), variable.element.size});
}

std::vector<std::string> Namer::take_notes() {
    std::ranges::move(finder_.take_notes(), std::back_inserter(notes_));
    return std::exchange(notes_, {});
}

} // namespace memsample
