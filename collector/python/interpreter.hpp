#pragma once

#include "elf/code_layout.hpp"
#include "elf/symbol_table.hpp"
#include "protocol/python_layout.hpp"

#include <functional>

namespace memsample::python {

/// Reads one process's memory, on any thread. It gives fewer bytes where they can't be read.
using ReadMemory = std::function<Bytes(std::uint64_t address, std::size_t size)>;

/// What a binary with CPython in it exports, at link-time addresses. What it lacks is 0.
struct Exports {
    std::uint64_t code_type = 0;
    std::uint64_t runtime = 0;
    std::uint64_t version = 0;
    bool is_from_3_10_on = false;
    FunctionExtent loop; ///< the function that runs bytecode
    FunctionExtent cold_loop;

    /// None for any other binary.
    static std::optional<Exports> of(const ElfFile& elf);
};

/// The code that the compiler has moved out of a function as seldom run, or an empty extent. Both are at link-time
/// addresses. A stripped binary has no symbol for it, and in some builds of Python it is most of the interpreter.
FunctionExtent find_cold_part(const ElfFile& elf, CodeLayout& layout, FunctionExtent function);

/// CPython in one process.
struct Interpreter {
    const agent::python::Layout* layout = nullptr; ///< null if its frames can't be read
    std::string version;                           ///< such as "3.12", or "before 3.10"
    std::uint64_t code_type = 0;
    FunctionExtent loop;
    FunctionExtent cold_loop;
    std::uint64_t main_interpreter = 0; ///< where the runtime points to it
    std::uint64_t threads_field = 0;    ///< in that

    /// The binary lies at its link-time addresses plus `bias`. None if the process can't be read.
    static std::optional<Interpreter> find(const Exports& exports, std::uint64_t bias, const ReadMemory& read);

    bool is_in_loop(std::uint64_t address) const {
        return address - loop.address < loop.size || address - cold_loop.address < cold_loop.size;
    }
};

} // namespace memsample::python
