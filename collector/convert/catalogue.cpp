#include "convert/catalogue.hpp"

#include "convert/own_memory.hpp"
#include "protocol/channel.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

using Kind = Mapping::Kind;

Region plain_region(const LiveProcess& process, const Mapping& mapping) {
    Region region{0, process.record.id, RegionKind::anonymous, mapping.start, mapping.end, mapping.name};
    switch (mapping.kind) {
    case Kind::heap:
    case Kind::arena:
        region.kind = RegionKind::heap;
        region.name = mapping.kind == Kind::heap ? "[heap]" : fmt::format("[heap at {:#x}]", mapping.start);
        break;
    case Kind::main_stack:
    case Kind::thread_stack:
        // Where there is only one thread, a guard page is not a stack's.
        region.kind = mapping.kind == Kind::main_stack || process.threads.size() > 1 ? RegionKind::stack : region.kind;
        region.tid = mapping.kind == Kind::main_stack ? process.record.pid : mapping.stack_owner;
        break;
    case Kind::named:
        region.kind = RegionKind::file;
        region.offset = mapping.offset;
        break;
    default:
        break;
    }
    return region;
}

} // namespace

Id Catalogue::module_id(CodeFile& code) {
    if (!code.is_numbered_in(session_)) {
        code.number(session_, ++last_module_);
        writer_.add(code.files()->module);
    }
    return code.files()->module.id;
}

Id Catalogue::site_id(CodeFile* code, Site site, bool with_lines) {
    site.module = code != nullptr ? module_id(*code) : 0;
    const std::uint64_t access = static_cast<std::uint64_t>(site.kind) << 32 | std::uint64_t{site.size} << 2 |
                                 (site.in_tracer ? 2 : 0) | (site.inferred ? 1 : 0) |
                                 std::uint64_t{with_lines ? 1U : 0U} << 40 |
                                 static_cast<std::uint64_t>(site.role) << 48;
    const std::uint64_t version = code != nullptr ? jit_versions_.version_at(*code, site.offset, time_) : 0;
    return sites_.get({std::uint64_t{site.called_from} << 32 | site.module, site.offset, access, version}, [&] {
        site.id = ++last_site_;
        CodeLayout* const layout = code != nullptr ? code->layout() : nullptr;
        if (const auto function = layout != nullptr ? layout->function_at(site.offset) : std::nullopt) {
            site.into_function = site.offset - function->address + 1;
        }
        writer_.add(site);
        if (code != nullptr) {
            ask_for_name(*code, site, with_lines);
        }
        return site.id;
    });
}

Id Catalogue::python_site_id(SourceFrame frame) {
    const Id module = python_modules_.get({agent::hash_path(frame.file)}, [&] {
        writer_.add(Module{.id = ++last_module_, .path = frame.file, .is_python = true});
        return last_module_;
    });
    // It is the same in every recording, so that joined files share the site.
    const std::uint64_t offset = agent::hash_path(frame.function) >> 32 << 24 ^ frame.line;
    return sites_.get({module, offset, 0, 0}, [&] {
        writer_.add(Site{.id = ++last_site_, .module = module, .offset = offset});
        names_.add(NameWorker::KnownFrame{last_site_, std::move(frame)});
        return last_site_;
    });
}

void Catalogue::ask_for_name(const CodeFile& code, const Site& site, bool with_lines) {
    if (code.files()->module.path == kernel_module) {
        if (auto symbols = surroundings_.kernel_symbols()) {
            names_.add(NameWorker::KernelRequest{std::move(symbols), site.id, site.offset});
        }
    } else if (code.anonymous_pid() == 0) {
        names_.add(NameWorker::CodeRequest{code.files(), site.id, site.offset, with_lines});
    } else {
        const PerfMapPlace& place =
            perf_maps_.get({site.module}, [&] { return surroundings_.perf_map_of(code.anonymous_pid()); });
        if (!place.path.empty() || code.jit_dump) {
            names_.add(NameWorker::JitRequest{place, site.module, site.id,
                                              jit_versions_.sight(code, site.offset, time_), code.jit_dump});
        }
    }
}

Id Catalogue::call_id(Id caller, Id site) {
    return calls_.get({std::uint64_t{caller} << 32 | site}, [&] {
        writer_.add(Call{++last_call_, caller, site});
        return last_call_;
    });
}

Id Catalogue::stray_region_id(LiveProcess& process, std::uint64_t address) {
    const bool in_kernel = address >> 63 != 0;
    Id& id = process.stray_regions.at(in_kernel ? 1 : 0);
    if (id == 0) {
        id = ++last_region_;
        writer_.add(Region{.id = id, .process = process.record.id, .name = in_kernel ? "[kernel]" : ""});
    }
    return id;
}

Mapping& Catalogue::describe_region(LiveProcess& process, Mapping& mapping, std::uint64_t address) {
    const Mapping* code = process.space.code_for_data(mapping);
    code = code != nullptr && code->code->anonymous_pid() == 0 ? code : nullptr;
    const auto image = code != nullptr ? code->code->image_at(code->code_base()) : std::nullopt;
    if (image && mapping.start < image->second && image->second < mapping.end && mapping.kind != Kind::named) {
        // The end of .bss has merged with the heap, or with another mapping.
        process.space.split_at(image->second);
        return describe_region(process, *process.space.find(address), address);
    }
    Region region = plain_region(process, mapping);
    const bool is_in_image = image ? address >= image->first && address < image->second : mapping.kind == Kind::named;
    // Without the binary, memory that follows its file may be its .bss. Its symbols will tell.
    if (is_own_mapping(mapping) || (code != nullptr && is_in_image && is_own_mapping(*code))) {
        region = own_region();
    } else if (code != nullptr && (is_in_image || !image)) {
        mapping.image = code->code;
        region.base = mapping.image_base = code->code_base();
        region.module = module_id(*code->code);
        region.kind = is_in_image ? RegionKind::image : region.kind;
        region.name = is_in_image ? "" : region.name;
    }
    region.id = mapping.region;
    mapping.region = add_region(process, std::move(region));
    mapping.region_is_current = true;
    return mapping;
}

Id Catalogue::add_region(LiveProcess& process, Region region) {
    const Id id = region.id = region.id != 0 ? region.id : ++last_region_;
    region.process = process.record.id;
    if (region.end - region.start >= huge_page_bytes && region.death == 0 && region.kind != RegionKind::stack) {
        process.large_regions[id] = {region.start, region.end};
    } else {
        process.large_regions.erase(id);
    }
    writer_.add(std::move(region));
    return id;
}

void Catalogue::name_data(CodeFile& image, std::uint64_t offset) {
    const std::int64_t stretch = data_stretch_of(offset);
    named_stretches_.get({module_id(image), static_cast<std::uint64_t>(stretch)}, [&] {
        names_.add(NameWorker::DataRequest{image.files(), stretch});
        return true;
    });
}

Id Catalogue::region_id(LiveProcess& process, Mapping* mapping, std::uint64_t address) {
    if (mapping == nullptr) {
        return stray_region_id(process, address);
    }
    if (!mapping->region_is_current) {
        mapping = &describe_region(process, *mapping, std::max(address, mapping->start));
    }
    if (mapping->image) {
        name_data(*mapping->image, address - mapping->image_base);
    }
    return mapping->region;
}

void Catalogue::note_stack(LiveProcess& process, std::uint32_t tid, std::uint64_t stack_pointer) {
    constexpr std::uint64_t near_the_top = 256 * kib;
    Mapping* const mapping = process.space.find(stack_pointer);
    if (mapping == nullptr || mapping->stack_owner == tid) {
        return;
    }
    // A stack pointer deep within a plain mapping is a coroutine's, in memory that holds other things too.
    const bool is_unguarded_stack = mapping->kind == Kind::anonymous && !mapping->image && tid != process.record.pid &&
                                    (mapping->may_be_stack || mapping->end - stack_pointer < near_the_top);
    if (mapping->kind == Kind::thread_stack || is_unguarded_stack) {
        // Stacks are handed on to later threads.
        mapping->region = mapping->stack_owner != 0 ? 0 : mapping->region;
        mapping->region_is_current = false;
        mapping->kind = Kind::thread_stack;
        mapping->stack_owner = tid;
        LiveProcess::LiveThread& thread = process.threads[tid];
        mapping->owner_has_ended = thread.exited;
        thread.place_in_stack = stack_pointer;
    }
}

} // namespace memsample
