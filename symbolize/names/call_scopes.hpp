#pragma once

// The functions and blocks around one call, and the search for a holder among their variables.

#include "names/holder.hpp"

namespace memsample {

/// The debug info of one frame. Addresses, in its clues too, are those of link time.
struct CallFrame {
    TypeReader& types;
    Dwarf_Die function;
    std::uint64_t address;
    std::vector<SourceFrame> lines; ///< innermost first
    FindGlobal find_global;
};

class CallScopes {
public:
    /// The frame's own function, or one that was inlined into it.
    struct Function {
        std::vector<Dwarf_Die> blocks; ///< the function itself, and then its blocks around the call
        SourceFrame place;
        bool is_librarys = false;
        bool is_wrapper = false; ///< it returns `void*`, so its line and its locals say nothing of the block
        std::vector<Whereabouts> variables;
    };
    struct Candidate {
        Holder holder;
        std::size_t depth = 0; ///< of its function; 0 for the outermost, and for a global
        bool is_global = false;
        bool is_declared_here = false; ///< on the line that allocates
        std::uint64_t header = 0;
    };

    explicit CallScopes(const CallFrame& frame);

    /// Outermost first; empty if they don't agree with the frame's lines.
    std::span<Function> functions() { return functions_; }
    /// Those within the program's innermost one.
    std::span<Function> library_functions() { return functions().subspan(own_count_); }
    bool has_own_function() const { return own_count_ > 0; }
    /// Whether the debug info says that the call is to one of the program's functions, though the next frame is not.
    bool calls_own_function();

    /// Appends the program's holders whose pointer the clue loads last.
    void find_holders(const TypeClue& clue, std::uint64_t header, std::vector<Candidate>& found);
    /// Appends what an inlined method was called on.
    void find_receivers(Function& method, std::vector<Candidate>& found);
    /// Appends the variables that the allocating statement declares, though they may have no known place. In C++ that
    /// needs `is_inlined`, since the argument of a real call would have shown a variable.
    void find_declared(std::vector<Candidate>& found, bool is_inlined);

private:
    void enter(Dwarf_Die& scope, int depth);
    void add_candidate(Dwarf_Die variable, const Route& route, bool has_index, Candidate candidate,
                       std::vector<Candidate>& found);
    void follow_implicit_pointers(Dwarf_Die& parameter, std::vector<Candidate>& found);

    const CallFrame& frame_;
    std::uint8_t frame_base_;
    std::vector<Function> functions_;
    std::size_t own_count_ = 0;
};

/// Its `this` or `self`, if it has one.
std::optional<Dwarf_Die> receiver_of(Dwarf_Die& function);

} // namespace memsample
