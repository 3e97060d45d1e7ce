#pragma once

#include "protocol/python_lines.hpp"
#include "protocol/python_objects.hpp"
#include "python/interpreter.hpp"
#include "python/source.hpp"

#include <cstring>
#include <map>

namespace memsample::python {

/// One code object.
struct Code {
    std::shared_ptr<const Function> function;
    std::uint64_t bytecode = 0;
    std::uint64_t bytecode_size = 0;
    std::vector<agent::python::LineRun> lines;

    Place place_at(std::uint64_t offset) const;
};

/// Another process's memory, fetched in small blocks that are kept until `forget`.
class RemoteMemory {
public:
    explicit RemoteMemory(ReadMemory read) : read_(std::move(read)) {}

    /// 0 where it can't be read.
    template <class T> T read(std::uint64_t address) {
        T value = 0;
        if (const std::uint8_t* const bytes = find(address, sizeof value)) {
            std::memcpy(&value, bytes, sizeof value);
        }
        return value;
    }
    Bytes read_all(const agent::python::Elements& elements) const { return read_(elements.address, elements.bytes); }
    /// Fetches the block at `address` and a few before it, all at one moment.
    void fetch_up_to(std::uint64_t address);
    void forget() { blocks_.clear(); }

private:
    const std::uint8_t* find(std::uint64_t address, std::size_t size);

    ReadMemory read_;
    std::map<std::uint64_t, Bytes> blocks_;
};

/// Reads the Python stacks of a process while it runs. It keeps the names of functions and files, and their lines.
class StackReader {
public:
    StackReader(Interpreter interpreter, ReadMemory read)
        : interpreter_(std::move(interpreter)), memory_(read), second_opinion_(std::move(read)) {}

    struct Reading {
        Stack stack;
        bool held_still = false; ///< or else its outer frames may be of a later moment than its inner ones
        std::vector<std::shared_ptr<const Code>> codes; ///< those of its frames that were just found, or checked again
    };
    /// `tid` is as the process's own pid namespace numbers it. None for a thread that Python doesn't know, and if the
    /// frames made no sense, as can happen while they change.
    std::optional<Reading> read(std::uint32_t tid, std::uint64_t time);

private:
    struct ThreadState {
        std::uint64_t address = 0;
        std::uint64_t pthread = 0;
    };
    struct KnownCode {
        std::shared_ptr<const Code> code;
        std::uint64_t fingerprint = 0;
        std::uint64_t checked_at = 0;
    };
    using Objects = agent::python::Objects<RemoteMemory>;

    void list_threads();
    /// Returns whether the innermost frame was the same before and after.
    bool fetch_frames(const Objects& objects, std::uint64_t thread_state);
    std::shared_ptr<const Code> read_code(const Objects& objects, std::uint64_t address);
    /// Null if it makes no sense.
    const Code* code_at(const Objects& objects, std::uint64_t address, std::uint64_t time, Reading& reading);

    Interpreter interpreter_;
    RemoteMemory memory_;
    RemoteMemory second_opinion_;
    std::map<std::uint32_t, ThreadState> threads_;
    std::uint64_t threads_listed_at_ = 0;
    std::map<std::uint64_t, KnownCode> codes_;
};

} // namespace memsample::python
