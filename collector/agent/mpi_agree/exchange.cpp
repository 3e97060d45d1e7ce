#include "mpi_agree/exchange.hpp"

#include "mpi/agent_link.hpp"

#include <unistd.h>

#include <cstring>
#include <ctime>
#include <string_view>

namespace memsample::mpi {
namespace {

using agreement::Ballot;

/// MPI may call this in any thread that makes progress. Its own buffers need not be aligned for a ballot.
void combine_ballots(const std::byte* others, std::byte* sum, const int* count, const void* /*type*/) {
    // Only one reduction is ever under way, and a thread's stack may be small.
    static constinit Ballot combined;
    static constinit Ballot added;
    if (*count == 1) {
        std::memcpy(&combined, sum, sizeof combined);
        std::memcpy(&added, others, sizeof added);
        combined.add(added);
        std::memcpy(sum, &combined, sizeof combined);
    }
}

int copy_no_attribute(Word /*communicator*/, int /*key*/, void* /*state*/, void* /*from*/, void* /*to*/,
                      int* is_copied) {
    *is_copied = 0;
    return 0;
}

int run_attribute(Word /*communicator*/, int /*key*/, void (*function)(), void* /*state*/) {
    function();
    return 0;
}

} // namespace

void rest_briefly() {
    constexpr timespec moment{0, 200'000};
    ::nanosleep(&moment, nullptr);
}

template <class... Words> void Exchange::call(const char* name, Words... words) {
    const auto function = reinterpret_cast<Library::Function>(has_failed_ ? nullptr : find_next(name, caller_));
    check(function != nullptr ? function(words...) : internal_error);
}

bool Exchange::is_done(Word& request) {
    int is_complete = 0;
    check(test_(&request, &is_complete, library_->ignored_status()));
    return is_complete != 0 && !has_failed_;
}

/// A rank without this library never joins. The request can't be withdrawn, and would be mistaken for one of the
/// program's, so the job can only be ended.
void Exchange::join_communicator() {
    constexpr std::uint64_t patience = 60'000'000'000;
    constexpr std::string_view complaint = "memsample: some rank has not joined the agreement within a minute; with "
                                           "--agree, every rank must run under `memsample record --agree`\n";
    Word request = 0;
    call("PMPI_Comm_idup", library_->world(), &communicator_, &request);
    const std::uint64_t start = monotonic_time();
    while (!has_failed_ && !is_done(request)) {
        if (monotonic_time() - start > patience) {
            [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, complaint.data(), complaint.size());
            call("PMPI_Abort", library_->world(), 1);
        }
        rest_briefly();
    }
}

bool Exchange::open(const Library& library, void* caller, void (*at_end)()) {
    library_ = &library;
    caller_ = caller;
    reduce_ = reinterpret_cast<Library::Function>(find_next("PMPI_Ireduce", caller));
    broadcast_ = reinterpret_cast<Library::Function>(find_next("PMPI_Ibcast", caller));
    test_ = reinterpret_cast<Library::Function>(find_next("PMPI_Test", caller));
    has_failed_ = reduce_ == nullptr || broadcast_ == nullptr || test_ == nullptr;
    rank_ = static_cast<std::uint32_t>(library.own_rank(library.world()));
    byte_type_ = library.handle("ompi_mpi_byte", 0x4c00010d, caller);
    join_communicator();
    // As one element, a ballot is never cut into pieces on its way.
    call("PMPI_Type_contiguous", static_cast<int>(sizeof(Ballot)), byte_type_, &ballot_type_);
    call("PMPI_Type_commit", &ballot_type_);
    call("PMPI_Op_create", &combine_ballots, 1, &combination_);
    // MPI_Finalize deletes the attributes of MPI_COMM_SELF first, and the oldest of them last.
    int key = 0;
    call("PMPI_Comm_create_keyval", &copy_no_attribute, &run_attribute, &key, nullptr);
    call("PMPI_Comm_set_attr", library.handle("ompi_mpi_comm_self", 0x44000001, caller), key, at_end);
    return !has_failed_;
}

void Exchange::close() {
    call("PMPI_Op_free", &combination_);
    call("PMPI_Type_free", &ballot_type_);
    call("PMPI_Comm_free", &communicator_);
}

void Exchange::cast() {
    check(reduce_(&own, &all, 1, ballot_type_, combination_, 0, communicator_, &reduction_request_));
    stage_ = Stage::gathering;
    if (rank_ != 0) {
        // So MPI can pass the verdict on within any of the program's calls.
        announce();
    }
}

void Exchange::announce() {
    check(broadcast_(&verdict, static_cast<int>(sizeof verdict), byte_type_, 0, communicator_, &broadcast_request_));
    stage_ = Stage::announcing;
}

Exchange::Arrival Exchange::poll() {
    // MPI takes a request that is complete for a null one, which is always done.
    if (stage_ == Stage::idle || has_failed_ || !is_done(reduction_request_)) {
        return Arrival::nothing;
    }
    if (stage_ == Stage::gathering) {
        return Arrival::ballots;
    }
    if (!is_done(broadcast_request_)) {
        return Arrival::nothing;
    }
    stage_ = Stage::idle;
    return Arrival::verdict;
}

} // namespace memsample::mpi
