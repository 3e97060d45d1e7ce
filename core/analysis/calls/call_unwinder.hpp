#pragma once

#include "model/tables.hpp"

#include <span>

namespace memsample {

/// The functions that a session's sites lie in, without regard to inlining.
class Functions {
public:
    struct Function {
        std::string name;
        Id site = 0; ///< one of its own
    };
    /// That of a call in which no access was seen.
    static constexpr std::uint32_t unknown = 0;

    explicit Functions(const Tables& tables);

    std::uint32_t of_site(std::uint64_t site) const { return by_site_[site]; }
    const Function& operator[](std::uint32_t function) const { return functions_[function]; }

private:
    std::vector<Function> functions_;
    std::vector<std::uint32_t> by_site_;
};

/// Takes one thread's calls, in order. Every `enter` gets its `leave`.
class CallListener {
public:
    virtual ~CallListener() = default;

    virtual void enter(std::uint32_t function) = 0;
    /// The innermost function made so many accesses, at least one.
    virtual void run(std::uint64_t accesses) = 0;
    virtual void leave() = 0;
};

/// Follows a thread's stack through its accesses. A frame is known by where its return address lies, so a call or
/// a return further up shows which frames a longjmp or an exception has left. A function that is reached by a jump
/// counts as called by the one that jumped.
class CallUnwinder {
public:
    /// Deeper calls count as accesses of the function at this depth.
    static constexpr std::size_t max_depth = 256;

    CallUnwinder(const Tables& tables, const Functions& functions, CallListener& listener);

    void add(std::span<const std::uint64_t> sites, std::span<const std::uint64_t> addresses);
    /// Leaves all frames. What comes next has no known callers.
    void finish();

private:
    /// Accesses of one function in a row. Whose frame they are in is known only at the next call or return.
    struct Segment {
        std::uint32_t function = Functions::unknown;
        std::uint64_t first_site = 0;
        std::uint64_t accesses = 0;
        bool binds_lazily = false;
    };
    struct StackFrame {
        std::uint64_t slot = 0; ///< of the return address; shared by a chain of jumps
        std::uint32_t function = Functions::unknown;
        std::uint64_t first_site = 0;
        bool is_entered = false;
        std::uint8_t jumps = 0; ///< since the call
        bool binds_lazily = false;
    };

    void add_stub_jump();
    void start_segment(std::uint32_t function, std::uint64_t site);
    /// The frames whose slots lie below `lowest_live` are gone.
    void settle(std::uint64_t lowest_live);
    void apply(const Segment& segment);
    void pop();
    void add_return(std::uint64_t slot);

    const Tables& tables_;
    const Functions& functions_;
    CallListener& listener_;
    std::vector<StackFrame> stack_;
    std::vector<Segment> segments_;
    Segment open_;
    std::uint64_t stub_accesses_ = 0; ///< they go to the function that follows
    std::uint64_t row_ = 0;
    std::uint64_t last_stub_row_ = 0;
    bool binds_next_ = false;
    bool is_too_deep_ = false;
};

} // namespace memsample
