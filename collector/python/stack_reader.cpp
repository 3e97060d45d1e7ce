#include "python/stack_reader.hpp"

#include "support/page_size.hpp"
#include "support/units.hpp"

namespace memsample::python {

namespace {

/// Each cache line that is read must be taken back by the program before it writes there, so blocks are small.
constexpr std::uint64_t block_bytes = 256;

} // namespace

Place Code::place_at(std::uint64_t offset) const {
    const auto run = std::ranges::upper_bound(lines, offset, {}, &agent::python::LineRun::end);
    return {function, run != lines.end() ? run->line : 0};
}

const std::uint8_t* RemoteMemory::find(std::uint64_t address, std::size_t size) {
    const std::uint64_t start = address / block_bytes * block_bytes;
    const auto [block, added] = blocks_.try_emplace(start);
    if (added) {
        block->second = read_(start, block_bytes + sizeof(std::uint64_t));
    }
    return address - start + size <= block->second.size() ? block->second.data() + (address - start) : nullptr;
}

void RemoteMemory::fetch_up_to(std::uint64_t address) {
    constexpr std::uint64_t most_before = 4 * block_bytes;
    const std::uint64_t last = address / block_bytes * block_bytes;
    // The page before may not be mapped.
    const std::uint64_t first = last - std::min(last % smallest_page_bytes, most_before);
    const Bytes bytes = read_(first, last - first + block_bytes + sizeof(std::uint64_t));
    for (std::size_t at = 0; at + block_bytes <= bytes.size(); at += block_bytes) {
        const ByteSpan block =
            ByteSpan(bytes).subspan(at, std::min(block_bytes + sizeof(std::uint64_t), bytes.size() - at));
        blocks_[first + at].assign(block.begin(), block.end());
    }
}

bool StackReader::fetch_frames(const Objects& objects, std::uint64_t thread_state) {
    // From 3.11 on, a frame's callers lie just before it.
    constexpr std::uint64_t frame_fields = 64;
    const std::uint64_t frame = objects.innermost_frame(thread_state);
    memory_.fetch_up_to(frame + frame_fields);
    second_opinion_.forget();
    return Objects(second_opinion_, *interpreter_.layout, interpreter_.code_type).innermost_frame(thread_state) ==
           frame;
}

void StackReader::list_threads() {
    constexpr std::size_t most_threads = 4096;
    constexpr std::uint64_t next_field = 8;
    // CPython's own copy of the id came with 3.11, and at first was not renewed by a fork. So it is read from glibc's
    // descriptor of the thread, which points to itself.
    constexpr std::uint64_t self_field = 0x10;
    constexpr std::uint64_t tid_field = 0x2d0;
    const auto word = [this](std::uint64_t address) { return memory_.read<std::uint64_t>(address); };
    threads_.clear();
    std::uint64_t state = word(word(interpreter_.main_interpreter) + interpreter_.threads_field);
    for (std::size_t count = 0; state != 0 && count < most_threads; ++count, state = word(state + next_field)) {
        // The list starts with the newest, which has its creator's descriptor until its own thread runs.
        if (const std::uint64_t pthread = word(state + interpreter_.layout->thread.pthread);
            pthread != 0 && word(pthread + self_field) == pthread) {
            threads_[memory_.read<std::uint32_t>(pthread + tid_field)] = {state, pthread};
        }
    }
}

std::shared_ptr<const Code> StackReader::read_code(const Objects& objects, std::uint64_t address) {
    const agent::python::Elements name = objects.name(address);
    const agent::python::Elements file = objects.file(address);
    const agent::python::Elements bytecode = objects.bytecode(address);
    if (name.width == 0 || file.width == 0) {
        return nullptr;
    }
    Code code{std::make_shared<const Function>(to_utf8(memory_.read_all(name), name.width),
                                               to_utf8(memory_.read_all(file), file.width)),
              bytecode.address, bytecode.bytes};
    const Bytes bytes = memory_.read_all(objects.line_table(address));
    for (agent::python::LineTable table(bytes, objects.first_line(address), interpreter_.layout->minor);
         !table.has_ended();) {
        const agent::python::LineRun run = table.next();
        if (!code.lines.empty() && code.lines.back().line == run.line) {
            code.lines.pop_back();
        }
        code.lines.push_back(run);
    }
    return std::make_shared<const Code>(std::move(code));
}

const Code* StackReader::code_at(const Objects& objects, std::uint64_t address, std::uint64_t time, Reading& reading) {
    constexpr std::uint64_t trusted_for = 20 * millisecond;
    KnownCode& known = codes_[address];
    if (known.code && time - known.checked_at < trusted_for) {
        return known.code.get();
    }
    if (const std::uint64_t fingerprint = objects.fingerprint(address);
        !known.code || fingerprint != known.fingerprint) {
        known = {read_code(objects, address), fingerprint};
        // It may have been freed while it was read.
        memory_.forget();
        if (!known.code || objects.fingerprint(address) != fingerprint) {
            known.code = nullptr;
            return nullptr;
        }
    }
    known.checked_at = time;
    reading.codes.push_back(known.code);
    return known.code.get();
}

std::optional<StackReader::Reading> StackReader::read(std::uint32_t tid, std::uint64_t time) {
    constexpr std::uint64_t listing_interval = 20 * millisecond;
    constexpr std::size_t most_codes = 10'000;
    constexpr std::size_t deepest = 128;
    memory_.forget();
    if (codes_.size() > most_codes) {
        codes_.clear();
    }
    if (time - threads_listed_at_ >= listing_interval) {
        threads_listed_at_ = time;
        list_threads();
        memory_.forget();
    }
    const auto thread = threads_.find(tid);
    if (thread == threads_.end() ||
        memory_.read<std::uint64_t>(thread->second.address + interpreter_.layout->thread.pthread) !=
            thread->second.pthread) {
        return std::nullopt;
    }
    Reading reading;
    bool is_whole = true;
    const Objects objects(memory_, *interpreter_.layout, interpreter_.code_type);
    reading.held_still = fetch_frames(objects, thread->second.address);
    const bool makes_sense = objects.walk(thread->second.address, [&](std::uint64_t address, std::uint32_t offset) {
        const Code* const code = code_at(objects, address, time, reading);
        is_whole = code != nullptr;
        if (is_whole) {
            reading.stack.push_back(code->place_at(offset));
        }
        return is_whole && reading.stack.size() < deepest;
    });
    // Of a stack that was changing, even its lack of frames is in doubt.
    return makes_sense && is_whole && (reading.held_still || !reading.stack.empty()) ? std::optional(std::move(reading))
                                                                                     : std::nullopt;
}

} // namespace memsample::python
