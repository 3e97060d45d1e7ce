#pragma once

#include "represent/choice_ledger.hpp"
#include "represent/window_cutter.hpp"

namespace memsample {

/// What was traced for one agreed window, with the warm-up before it.
class AgreedTrace {
public:
    struct Request {
        AgreedWindow window;
        std::uint64_t steps = 0;
        double step_time = 0; ///< the CPU time of a step that isn't traced
        Id first_id = 0;
        SiteAccesses sites;
        SiteCodes codes;
    };
    struct Cut {
        std::vector<ChoiceLedger::Piece> pieces;
        std::vector<Chunk> chunks;
    };

    void add(Chunk chunk, Id thread);
    /// It has all that the recorder can hold, so tracing must stop before the window ends.
    bool is_full() const;
    void note_cut_short() { is_cut_short_ = true; }

    /// Each thread's rows in the window. Where those are irregular, and so large, or were cut short, it takes the
    /// strips that are most like them all.
    Cut cut(const Request& request) const;

private:
    struct Thread {
        std::vector<Chunk> chunks;
        std::uint64_t rows = 0;
    };

    /// For a trace that was cut short.
    double estimate_steps(const Request& request) const;

    std::map<Id, Thread> threads_;
    std::uint64_t rows_ = 0;
    std::uint64_t bytes_ = 0;
    bool is_cut_short_ = false;
};

} // namespace memsample
