#include "convert/python_namer.hpp"

#include "support/text.hpp"

namespace memsample {

struct LivePython {
    python::Interpreter interpreter;
    std::shared_ptr<python::Watcher::Subject> subject; ///< null if its frames can't be read
};

void PythonNamer::note_once(std::string text) {
    constexpr std::size_t most_notes = 10;
    if (noted_.size() < most_notes && noted_.insert(text).second) {
        writer_.add(Note{std::move(text)});
    }
}

void PythonNamer::examine(LiveProcess& process, const Mapping& mapping) {
    const std::optional<python::Exports>& exports = mapping.code->python_exports();
    if (!exports || process.python) {
        return;
    }
    const python::ReadMemory read = [&surroundings = surroundings_, pid = process.record.pid](std::uint64_t address,
                                                                                              std::size_t size) {
        return surroundings.read_memory(pid, address, size);
    };
    const auto bias = mapping.code_base() - static_cast<std::uint64_t>(mapping.code->files()->module.code_shift);
    const std::optional<python::Interpreter> found = python::Interpreter::find(*exports, bias, read);
    if (!found) {
        // The loader may not have mapped its data yet, or the process may just have ended.
        constexpr std::uint32_t patience = 100;
        if (++process.python_failures == patience) {
            note_once("Python's lines are missing where its process could not be read; that takes the right to trace "
                      "it, while it runs.");
            process.python = std::make_shared<LivePython>();
        }
        return;
    }
    process.python = std::make_shared<LivePython>(LivePython{*found});
    if (found->layout == nullptr) {
        note_once(fmt::format("Python {} ({}) keeps its native names: its lines can be read only in the released, "
                              "usual builds of CPython 3.10 to 3.14.",
                              found->version, base_name(mapping.code->files()->module.path)));
        return;
    }
    if (!watcher_) {
        watcher_ = std::make_unique<python::Watcher>();
    }
    process.python->subject = python::Watcher::subject_for(*found, read);
}

bool PythonNamer::finds_python(LiveProcess& process, const Mapping* sampled) {
    if (!is_on_) {
        return false;
    }
    // A process that ran before the recording may spend all its time in a library of Python's.
    if (!std::exchange(process.was_searched_for_python, true)) {
        for (const Mapping& mapping : process.space.binary_code_mappings()) {
            if (base_name(mapping.name).find("python") != std::string_view::npos) {
                examine(process, mapping);
            }
        }
    }
    if (sampled != nullptr && sampled->code) {
        examine(process, *sampled);
    }
    return process.python && process.python->subject;
}

bool PythonNamer::is_in_loop(const LiveProcess& process, std::uint64_t address) {
    return process.python && process.python->interpreter.is_in_loop(address);
}

std::vector<std::uint64_t> PythonNamer::spilled_words(LiveProcess& process, const NativeFrame& frame,
                                                      std::uint64_t resumes_at) {
    const Mapping* const mapping = process.space.find(resumes_at);
    if (mapping == nullptr || !mapping->code || mapping->code->elf() == nullptr) {
        return {};
    }
    const auto read_code = [&](std::uint64_t offset) {
        constexpr std::size_t longest_instruction = 15;
        return mapping->code->elf()->file()->read_at(offset, longest_instruction);
    };
    const std::uint64_t start = resumes_at - mapping->code_base();
    std::vector<std::uint64_t> words;
    for (const x86::FrameSlot& slot : live_slots_.get({catalogue_.module_id(*mapping->code), start},
                                                      [&] { return x86::find_live_slots(read_code, start); })) {
        const std::uint64_t base = slot.base == x86::rsp ? frame.stack_pointer : frame.preserved.front();
        const std::uint64_t offset = base + static_cast<std::uint64_t>(slot.displacement) - frame.stack_pointer;
        if (offset < frame.stack.size() && frame.stack.size() - offset >= sizeof(std::uint64_t)) {
            words.push_back(ByteReader(frame.stack.subspan(offset)).u64("stack word"));
        }
    }
    return words;
}

/// Over a call, the interpreter keeps its place in the bytecode in a register that calls preserve, or in its frame. So
/// unwinding finds it.
python::Sighting PythonNamer::sighting_in(LiveProcess& process, std::span<const NativeFrame> native,
                                          std::uint64_t time) {
    const LivePython& live = *process.python;
    python::Sighting sighting;
    bool is_innermost = true;
    bool had_pointer = false;
    for (const NativeFrame& frame : native) {
        if (!live.interpreter.is_in_loop(frame.address)) {
            // If a pointer goes, the frame before was some further part of the loop, which was not found.
            const bool has_pointer = watcher_->points_into_bytecode(*live.subject, frame.preserved, time);
            if (std::exchange(had_pointer, has_pointer) && !has_pointer) {
                break;
            }
            continue;
        }
        had_pointer = false;
        const std::uint64_t resumes_at = frame.address + (&frame == native.data() ? 0 : 1);
        const std::optional<python::Place> place =
            watcher_->running_line(*live.subject, frame.preserved, spilled_words(process, frame, resumes_at), time);
        if (std::exchange(is_innermost, false)) {
            sighting.running = place;
        }
        if (place && place->function->author == python::Author::user) {
            sighting.user = place;
            break;
        }
    }
    return sighting;
}

python::Stack PythonNamer::stack_at(LiveProcess& process, std::uint32_t tid, std::uint64_t time,
                                    std::span<const NativeFrame> native) {
    std::uint32_t& inner_tid = process.threads[tid].inner_tid;
    if (inner_tid == 0) {
        const std::optional<TaskIdentity> identity = surroundings_.identity(tid);
        inner_tid = identity && identity->inner_tid != 0 ? identity->inner_tid : tid;
    }
    return watcher_->stack_at(process.python->subject, inner_tid, time, sighting_in(process, native, time));
}

Id PythonNamer::chain_of(std::span<const python::Place> stack) {
    Id call = 0;
    for (auto place = stack.rbegin(); place != stack.rend(); ++place) {
        call = catalogue_.call_id(
            call, catalogue_.python_site_id({place->function->name, place->function->file, place->line}));
    }
    return call;
}

} // namespace memsample
