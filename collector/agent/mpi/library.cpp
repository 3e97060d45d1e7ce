#include "mpi/library.hpp"

#include "mpi/spin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <bit>

namespace memsample::mpi {
namespace {

/// A plug-in, such as a Python module, may have loaded MPI for itself alone.
void* find_symbol(void* scope, const char* name, void* caller) {
    void* symbol = ::dlsym(scope, name);
    if (Dl_info place{}; symbol == nullptr && ::dladdr(caller, &place) != 0) {
        if (void* const plugin = ::dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
            symbol = ::dlsym(plugin, name);
            ::dlclose(plugin);
        }
    }
    ::dlerror();
    return symbol;
}

} // namespace

void* find_next(const char* name, void* caller) {
    void* const symbol = find_symbol(RTLD_NEXT, name, caller);
    Dl_info found{};
    Dl_info own{};
    const bool is_own = ::dladdr(symbol, &found) != 0 && ::dladdr(reinterpret_cast<void*>(&find_next), &own) != 0 &&
                        found.dli_fbase == own.dli_fbase;
    return is_own ? nullptr : symbol;
}

const Library* Library::find(void* caller) {
    enum State : std::uint8_t { unseen, looking, known, unknown };
    constexpr Word mpich_world = 0x44000000;
    static constinit Library library;
    static constinit std::atomic<State> state = unseen;
    if (State before = unseen; state.load() == unseen && state.compare_exchange_strong(before, looking)) {
        const auto symbol = [&](const char* name) { return find_symbol(RTLD_DEFAULT, name, caller); };
        void* const world = symbol("ompi_mpi_comm_world");
        library.is_open_mpi_ = world != nullptr;
        library.world_ = world != nullptr ? std::bit_cast<Word>(world) : mpich_world;
        bool is_usable = world != nullptr || symbol("MPIR_Dup_fn") != nullptr;
        const auto function = [&](const char* name) {
            void* const found = symbol(name);
            is_usable = is_usable && found != nullptr;
            return reinterpret_cast<Function>(found);
        };
        library.type_size_ = function("PMPI_Type_size_x");
        library.get_count_ = function("PMPI_Get_count");
        library.get_large_count_ = reinterpret_cast<Function>(symbol("PMPI_Get_count_c"));
        library.rank_ = function("PMPI_Comm_rank");
        library.size_ = function("PMPI_Comm_size");
        library.remote_size_ = function("PMPI_Comm_remote_size");
        library.test_inter_ = function("PMPI_Comm_test_inter");
        library.group_ = function("PMPI_Comm_group");
        library.remote_group_ = function("PMPI_Comm_remote_group");
        library.translate_ = function("PMPI_Group_translate_ranks");
        library.free_group_ = function("PMPI_Group_free");
        state = is_usable ? known : unknown;
    }
    while (state == looking) {
        pause_briefly();
    }
    return state == known ? &library : nullptr;
}

int Library::source_of(Word status) const {
    return std::bit_cast<const int*>(status)[is_open_mpi_ ? 0 : 2];
}

std::int64_t Library::count_of(Word status, Word type) const {
    if (get_large_count_ != nullptr) {
        std::int64_t large_count = 0;
        get_large_count_(status, type, &large_count);
        return large_count;
    }
    int count = 0;
    get_count_(status, type, &count);
    return count;
}

std::uint64_t Library::size_of(Word type) const {
    std::int64_t size = 0;
    type_size_(type, &size);
    return static_cast<std::uint64_t>(std::max<std::int64_t>(size, 0));
}

int Library::world_rank(int rank, Word communicator) const {
    if (rank < 0 || is_world(communicator)) {
        return rank;
    }
    Word peers = 0;
    Word everyone = 0;
    int in_world = -1;
    (is_between_groups(communicator) ? remote_group_ : group_)(communicator, &peers);
    group_(world_, &everyone);
    translate_(peers, 1, &rank, everyone, &in_world);
    free_group_(&peers);
    free_group_(&everyone);
    return in_world;
}

int Library::own_rank(Word communicator) const {
    int rank = 0;
    rank_(communicator, &rank);
    return rank;
}

int Library::peer_count(Word communicator) const {
    int size = 0;
    (is_between_groups(communicator) ? remote_size_ : size_)(communicator, &size);
    return size;
}

bool Library::spans_job(Word communicator) const {
    return is_world(communicator) ||
           (!is_between_groups(communicator) && peer_count(communicator) == peer_count(world_));
}

Word Library::handle_at(Word array, int index) const {
    return is_open_mpi_ ? std::bit_cast<const Word*>(array)[index] : std::bit_cast<const std::uint32_t*>(array)[index];
}

Word Library::handle(const char* symbol, Word number, void* caller) const {
    return is_open_mpi_ ? std::bit_cast<Word>(find_symbol(RTLD_DEFAULT, symbol, caller)) : number;
}

bool Library::is_world(Word communicator) const {
    return (is_open_mpi_ ? communicator : static_cast<std::uint32_t>(communicator)) == world_;
}

bool Library::is_between_groups(Word communicator) const {
    int answer = 0;
    test_inter_(communicator, &answer);
    return answer != 0;
}

} // namespace memsample::mpi
