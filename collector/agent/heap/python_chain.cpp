#include "heap/python_chain.hpp"

#include "base/notes.hpp"
#include "protocol/python_lines.hpp"
#include "protocol/python_objects.hpp"
#include "protocol/system.hpp"

#include <atomic>

// The loader leaves these null in a program without Python. Unlike a failed dlsym, that allocates nothing, and leaves
// no error for the program to find. NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
[[gnu::weak]] extern const unsigned long Py_Version;
[[gnu::weak]] extern const char PyCode_Type[];
[[gnu::weak]] void PyModule_AddObjectRef();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] int Py_IsFinalizing();
[[gnu::weak]] int _Py_IsFinalizing();
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

namespace memsample::agent {
namespace {

const python::Layout* python_layout = nullptr;
int (*is_python_ending)() = nullptr;
/// Keys that the recorder knows.
std::array<std::atomic<std::uint64_t>, 4096> told_keys;

struct OwnMemory {
    template <class T> T read(std::uint64_t address) const {
        constexpr std::uint64_t lowest_mapping = 64 << 10;
        T value = 0;
        // At its end, Python frees what its daemon threads would still read, so that is asked before each read.
        if (address >= lowest_mapping && address >> 47 == 0 && is_python_ending() == 0) {
            __builtin_memcpy(&value, std::bit_cast<const void*>(address), sizeof value);
        }
        return value;
    }
};
using OwnObjects = python::Objects<const OwnMemory>;
constexpr OwnMemory own_memory;

OwnObjects own_objects() {
    return {own_memory, *python_layout, word_of(PyCode_Type)};
}

/// Calls `visit(code, offset, key)` for so many frames as fit in a chain. False if any is in doubt.
template <class Visit> bool visit_frames(std::size_t most, Visit visit) {
    const std::uint64_t thread_state = is_python_ending() == 0 ? word_of(PyGILState_GetThisThreadState()) : 0;
    const OwnObjects objects = own_objects();
    return thread_state != 0 && objects.walk(thread_state, [&](std::uint64_t code, std::uint32_t offset) {
        visit(code, offset, python_key_of(OwnObjects::mix(objects.fingerprint(code), offset)));
        return --most > 0;
    }) && is_python_ending() == 0;
}

[[gnu::noinline]] bool tell_of_line(std::uint64_t code, std::uint32_t offset, std::uint64_t key) {
    const OwnObjects objects = own_objects();
    const python::Elements name = objects.name(code);
    const python::Elements file = objects.file(code);
    const python::Elements table = objects.line_table(code);
    if (name.width == 0 || file.width == 0 || table.width == 0) {
        return false;
    }
    const auto bytes_of = [](const python::Elements& part) {
        return std::span(std::bit_cast<const std::uint8_t*>(part.address), part.bytes);
    };
    const std::uint32_t line =
        python::LineTable(bytes_of(table), objects.first_line(code), python_layout->minor).find(offset);
    const std::size_t tail_bytes = sizeof(PythonLine) + name.bytes + file.bytes;
    auto* const head = static_cast<PythonLine*>(begin_note({.kind = NoteKind::python_line}, tail_bytes));
    if (head == nullptr) {
        return false;
    }
    *head = {key, line, static_cast<std::uint16_t>(name.bytes), name.width, file.width};
    std::ranges::copy(bytes_of(file), std::ranges::copy(bytes_of(name), reinterpret_cast<std::uint8_t*>(head + 1)).out);
    end_note(tail_bytes);
    return true;
}

[[gnu::noinline]] void tell_of_new_lines() {
    visit_frames(max_python_depth, [](std::uint64_t code, std::uint32_t offset, std::uint64_t key) {
        std::atomic<std::uint64_t>& slot = told_keys[key % told_keys.size()];
        if (slot.load(std::memory_order_acquire) != key && tell_of_line(code, offset, key)) {
            slot.store(key, std::memory_order_release);
        }
    });
}

[[gnu::noinline]] std::size_t add_keys(std::span<std::uint64_t> chain, std::size_t native_depth) {
    const std::size_t start = std::min(native_depth, chain.size() - max_python_depth);
    std::size_t end = start;
    const bool is_sure =
        visit_frames(max_python_depth, [&](std::uint64_t, std::uint32_t, std::uint64_t key) { chain[end++] = key; });
    if (end == start) {
        return native_depth;
    }
    return is_sure ? end : start;
}

} // namespace

void find_python() {
    is_python_ending = Py_IsFinalizing != nullptr ? Py_IsFinalizing : _Py_IsFinalizing;
    if (is_python_ending == nullptr || word_of(PyCode_Type) == 0 || PyGILState_GetThisThreadState == nullptr ||
        PyModule_AddObjectRef == nullptr) {
        return;
    }
    python_layout =
        python::layout_of(&Py_Version != nullptr ? Py_Version : python::version_3_10,
                          *std::bit_cast<const std::uint64_t*>(word_of(PyCode_Type) + python::instance_size_field));
}

void tell_of_python_lines() {
    if (python_layout != nullptr) {
        tell_of_new_lines();
    }
}

std::size_t add_python_frames(std::span<std::uint64_t> chain, std::size_t depth) {
    return python_layout != nullptr ? add_keys(chain, depth) : depth;
}

} // namespace memsample::agent
