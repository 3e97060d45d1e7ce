// The rounds of the agreement, on a communicator of their own. Every rank makes the same collective calls in the same
// order: a reduction of the ballots to rank 0, and then a broadcast of its verdict. None of them blocks.
#pragma once

#include "agreement/ballot.hpp"
#include "mpi/library.hpp"

namespace memsample::mpi {

class Exchange {
public:
    enum class Arrival : std::uint8_t { nothing, ballots, verdict };

    /// Right after MPI_Init, in every rank. `at_end` runs within MPI_Finalize, after the program's own callbacks, which
    /// may still communicate. False if MPI refuses.
    bool open(const Library& library, void* caller, void (*at_end)());
    void close();

    std::uint32_t rank() const { return rank_; }
    bool is_idle() const { return stage_ == Stage::idle; }
    /// The communicator has the handler that MPI started with, so an error usually ends the job before this is seen.
    bool has_failed() const { return has_failed_; }

    /// Starts a round with `own`.
    void cast();
    /// Rank 0 answers the ballots by filling in the verdict and calling `announce`.
    Arrival poll();
    void announce();

    // MPI has these while a round is under way.
    agreement::Ballot own;
    agreement::Ballot all;
    agreement::Verdict verdict;

private:
    enum class Stage : std::uint8_t { idle, gathering, announcing };

    /// Calls one of MPI's functions that is needed only once.
    template <class... Words> void call(const char* name, Words... words);
    void check(int result) { has_failed_ = has_failed_ || result != 0; }
    bool is_done(Word& request);
    void join_communicator();

    const Library* library_ = nullptr;
    void* caller_ = nullptr;
    Library::Function reduce_ = nullptr;
    Library::Function broadcast_ = nullptr;
    Library::Function test_ = nullptr;
    std::uint32_t rank_ = 0;
    Word communicator_ = 0;
    Word byte_type_ = 0;
    Word ballot_type_ = 0;
    Word combination_ = 0;
    Word reduction_request_ = 0;
    Word broadcast_request_ = 0;
    Stage stage_ = Stage::idle;
    bool has_failed_ = false;
};

/// Lets other ranks have the CPU, between two looks at a request.
void rest_briefly();

} // namespace memsample::mpi
