// The program's MPI library, which is found at the first call. Open MPI's handles are pointers and MPICH's are ints;
// either is passed as a word.
#pragma once

#include <array>
#include <cstdint>

namespace memsample::mpi {

using Word = std::uintptr_t;

/// The definition that `name` would have without this library, for the code at `caller`; null if there is none.
void* find_next(const char* name, void* caller);

/// What a hook returns if there is no call behind it.
inline constexpr int internal_error = 16;

/// Room for an MPI_Status of either kind.
using Status = std::array<int, 8>;

/// It asks only about the arguments of calls that have succeeded.
class Library {
public:
    using Function = int (*)(...);

    /// Null unless it is Open MPI, or has MPICH's ABI.
    static const Library* find(void* caller);

    bool is_in_place(Word buffer) const { return buffer == (is_open_mpi_ ? 1 : UINTPTR_MAX); }
    Word ignored_status() const { return is_open_mpi_ ? 0 : 1; }
    bool is_nobody(int rank) const { return rank == (is_open_mpi_ ? -2 : -1); }
    int source_of(Word status) const;
    std::int64_t count_of(Word status, Word type) const;
    std::uint64_t size_of(Word type) const;
    /// Negative if there is none.
    int world_rank(int rank, Word communicator) const;
    int own_rank(Word communicator) const;
    /// Between two groups, the size of the other one.
    int peer_count(Word communicator) const;
    /// Whether it is one group, with as many ranks as the job.
    bool spans_job(Word communicator) const;
    Word handle_at(Word array, int index) const;

    Word world() const { return world_; }
    /// A predefined handle, by the symbol that Open MPI has for it and the number that MPICH has.
    Word handle(const char* symbol, Word number, void* caller) const;

private:
    bool is_world(Word communicator) const;
    bool is_between_groups(Word communicator) const;

    bool is_open_mpi_ = false;
    Word world_ = 0;
    Function type_size_ = nullptr;
    Function get_count_ = nullptr;
    Function get_large_count_ = nullptr; ///< null before MPI 4
    Function rank_ = nullptr;
    Function size_ = nullptr;
    Function remote_size_ = nullptr;
    Function test_inter_ = nullptr;
    Function group_ = nullptr;
    Function remote_group_ = nullptr;
    Function translate_ = nullptr;
    Function free_group_ = nullptr;
};

} // namespace memsample::mpi
