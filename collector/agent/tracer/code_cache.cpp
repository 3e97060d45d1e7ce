#include "tracer/code_cache.hpp"

#include "base/notes.hpp"
#include "base/process.hpp"
#include "base/tracer_link.hpp"
#include "protocol/admission.hpp"
#include "support/page_size.hpp"
#include "tracer/code_ranges.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/output.hpp"

#include <linux/futex.h>
#include <linux/rseq.h>

#include <algorithm>

namespace memsample::agent {
namespace {

/// All zeros until it is opened.
struct CacheState {
    /// x87, SSE, AVX and AVX-512 state, as xsave writes it.
    alignas(64) std::array<std::uint8_t, 3072> vectors;
    std::atomic<std::uint32_t> lock; ///< 1 if it is held, 2 if it is also waited for
    std::uint32_t id;
    std::uint32_t recipe_count;
    std::uint32_t recipe_segment;
    std::uint32_t recipe_room;            ///< how many more that segment can take
    std::atomic<std::uint32_t> last_look; ///< for patches, as `occasion_to_look` was then
    BlockPlan plan;
    std::uint32_t plan_version;
    CodeRanges ranges;
    BlockTable table;
};

CacheState* cache = nullptr;

constexpr unsigned vector_components = 0xe7;

void lock_cache() {
    if (std::uint32_t unheld = 0; !cache->lock.compare_exchange_strong(unheld, 1)) {
        while (cache->lock.exchange(2) != 0) {
            system_call(SYS_futex, &cache->lock, FUTEX_WAIT_PRIVATE, 2);
        }
    }
}

void unlock_cache() {
    if (cache->lock.exchange(0) == 2) {
        system_call(SYS_futex, &cache->lock, FUTEX_WAKE_PRIVATE, 1);
    }
}

struct CacheLock {
    CacheLock() { lock_cache(); }
    CacheLock(const CacheLock&) = delete;
    CacheLock& operator=(const CacheLock&) = delete;
    ~CacheLock() { unlock_cache(); }
};

void discard_between(std::uint64_t start, std::uint64_t end) {
    cache->table.discard_between(start, end);
}

/// It changes every 20 ms, and when any process is about to patch code.
std::uint32_t occasion_to_look() {
    return 2 * channel().epoch.load(std::memory_order_relaxed) +
           channel().code_is_patched.load(std::memory_order_relaxed);
}

void look_for_patches() {
    cache->last_look = occasion_to_look();
    cache->ranges.find_patches(discard_between);
}

/// The kernel restarts such a section by its address, which a copy doesn't have. It is announced
/// just before, by taking the address of its description.
Obstacle find_restartable_sequence(const Step& step) {
    constexpr std::uint64_t reach = 64;
    const bool takes_address =
        step.modrm_at != 0 ? step.is_address_load : step.constant >> 22 != 0 && step.constant >> 31 == 0;
    return takes_address && step.constant % alignof(rseq_cs) == 0 && is_readable(step.constant) &&
                   std::bit_cast<const rseq_cs*>(step.constant)->version == 0 &&
                   std::bit_cast<const rseq_cs*>(step.constant)->start_ip - step.pc < reach &&
                   std::bit_cast<const rseq_cs*>(step.constant)->post_commit_offset - 1 < 4096
               ? Obstacle::restartable_sequence
               : Obstacle::none;
}

std::size_t readable_bytes(const CodeRange& range, std::uint64_t pc) {
    const std::uint64_t end = std::min(pc + BlockPlan::max_bytes, range.end);
    // Generated code can be unmapped by a thread that runs natively.
    for (std::uint64_t start = page_start(pc); range.may_change() && start < end; start += smallest_page_bytes) {
        if (!is_readable(start)) {
            return std::max(start, pc) - pc;
        }
    }
    return end - pc;
}

void make_plan(BlockPlan& plan, std::uint64_t pc) {
    const CodeRange* range = cache->ranges.find(pc);
    if (range == nullptr || range->end - pc < 16) {
        cache->ranges.refresh(discard_between);
        range = cache->ranges.find(pc);
    }
    if (range != nullptr) {
        cache->ranges.start_using(*range);
    }
    const std::size_t size = range != nullptr ? readable_bytes(*range, pc) : 0;
    plan.pc = pc;
    cache->plan_version = range != nullptr ? static_cast<std::uint32_t>(range->inode ^ range->start >> 12) : 0;
    plan.may_change = range == nullptr || range->may_change();
    // The ways to the agent's hooks must lead through the dispatcher.
    const bool follows = !plan.may_change && !range->is_agent;
    plan.followable_start = follows ? range->start : 0;
    plan.followable_end = follows ? range->end : 0;
    std::copy_n(std::bit_cast<const std::uint8_t*>(pc), size, plan.bytes.begin());
    plan_block(plan, size, find_restartable_sequence);
    plan.obstacle = size == 0 ? Obstacle::unreadable_code : plan.obstacle;
    for (std::size_t index = 0; index < plan.step_count; ++index) {
        plan.is_traced[index] = range->traces(plan.steps[index].pc);
    }
}

/// Where the next block's recipes go; null if there is no room.
Recipe* recipe_room(const Context& context) {
    constexpr std::uint32_t per_segment = segment_bytes / sizeof(Recipe);
    if (cache->recipe_room <= BlockRoom::max_recipes) {
        const std::uint32_t next = cache->recipe_count + per_segment <= max_recipes
                                       ? claim_segment(cache_owner(context), SegmentState::recipes, 0, segment_count)
                                       : no_segment;
        if (next == no_segment) {
            return nullptr;
        }
        if (cache->recipe_count > 0) {
            channel().headers[cache->recipe_segment].closed.store(1, std::memory_order_release);
        }
        cache->recipe_segment = next;
        cache->recipe_room = per_segment;
    }
    return reinterpret_cast<Recipe*>(whole_channel()->segment(cache->recipe_segment)) +
           (per_segment - cache->recipe_room);
}

Block* translate(const Context& context, bool with_landing) {
    // A thread that only watches has no recipes, and the recorder may not know its process.
    const bool tells_recorder = context.activity != Activity::watching;
    BlockRoom room = cache->table.room(context.variant());
    room.recipes = tells_recorder ? recipe_room(context) : nullptr;
    room.first_recipe = cache->recipe_count + 1;
    if (!cache->table.has_room() || (tells_recorder && room.recipes == nullptr)) {
        return nullptr;
    }
    Recipe* const heading = tells_recorder ? room.recipes++ : nullptr;
    make_plan(cache->plan, context.pc);
    const WrittenBlock written = write_block(cache->plan, context.variant(), with_landing, room);
    if (heading != nullptr) {
        *heading = {.pc = context.pc,
                    .cache_offset = static_cast<std::uint32_t>(room.code - room.cache),
                    .size = static_cast<std::uint16_t>(written.end - room.code)};
        for (Recipe& recipe : std::span(room.recipes, written.recipes)) {
            recipe.code_version = cache->plan_version;
        }
        const auto count = static_cast<std::uint32_t>(written.recipes + 1);
        cache->recipe_count += count;
        cache->recipe_room -= count;
        channel().headers[cache->recipe_segment].used.fetch_add(count * sizeof(Recipe), std::memory_order_release);
    }
    return &cache->table.add(cache->plan, context.variant(), written, room.first_recipe);
}

} // namespace

std::uint64_t memsample_cache_start = 0;
std::uint64_t memsample_cache_bytes = 0;

LibraryScope::LibraryScope() {
    lock_cache();
    asm volatile("xsave64 %0" : "+m"(cache->vectors) : "a"(vector_components), "d"(0) : "memory");
}

LibraryScope::~LibraryScope() {
    asm volatile("xrstor64 %0" : : "m"(cache->vectors), "a"(vector_components), "d"(0) : "memory");
    unlock_cache();
}

bool reserve_code_cache(std::uint64_t near) {
    cache = static_cast<CacheState*>(reserve_memory(sizeof(CacheState), {.is_wiped_by_fork = true}));
    memsample_cache_start =
        word_of(reserve_memory(sizeof(CacheCode), {.is_wiped_by_fork = true, .is_executable = true, .near = near}));
    memsample_cache_bytes = memsample_cache_start != 0 ? sizeof(CacheCode) : 0;
    note_own_memory(cache, sizeof(CacheState));
    note_own_memory(std::bit_cast<const void*>(memsample_cache_start), memsample_cache_bytes);
    return cache != nullptr && memsample_cache_start != 0;
}

void unmap_code_cache() {
    memsample_cache_bytes = 0;
    system_call(SYS_munmap, memsample_cache_start, sizeof(CacheCode));
    system_call(SYS_munmap, cache, sizeof(CacheState));
}

Obstacle open_code_cache() {
    const LibraryScope scope;
    if (cache->id == 0) {
        if (own_pid_namespace() != channel().settings.pid_namespace) {
            return Obstacle::pid_namespace;
        }
        cache->id = ++channel().last_cache;
        cache->table.start(std::bit_cast<CacheCode*>(memsample_cache_start));
    }
    if (!cache->ranges.refresh(discard_between)) {
        return Obstacle::no_descriptor;
    }
    look_for_patches();
    return Obstacle::none;
}

Owner cache_owner(const Context& context) {
    return {context.pid,         context.tid,           cache->id,
            cache->recipe_count, memsample_cache_start, read_clock(CLOCK_MONOTONIC)};
}

const std::uint8_t* translation_for(Context& context, std::uint32_t way_in) {
    const auto reach = [&](Block* block) -> const std::uint8_t* {
        if (block == nullptr || (way_in == EXIT_LOOKUP_MISS && block->next_landing == 0)) {
            return nullptr;
        }
        if (way_in == EXIT_LOOKUP_MISS) {
            cache->table.list(*block);
        } else if (way_in >= EXIT_FIRST_STUB) {
            cache->table.link(way_in, *block);
        }
        return cache->table.entry_of(*block);
    };
    context.translations += way_in != EXIT_NONE ? 1 : 0;
    if (const CacheLock lock;
        const std::uint8_t* const entry = reach(cache->table.find(context.pc, context.variant()))) {
        return entry;
    }
    ++context.translations;
    const LibraryScope scope;
    const std::uint8_t* const entry = reach(cache->table.find(context.pc, context.variant()));
    return entry != nullptr ? entry : reach(translate(context, way_in == EXIT_LOOKUP_MISS));
}

const Exit& exit_numbered(std::uint32_t number) {
    return cache->table.exit(number);
}

Spot locate_in_cache(std::uint64_t address) {
    const CacheLock lock;
    return cache->table.locate(address);
}

void discard_block_of(std::uint32_t exit) {
    const CacheLock lock;
    cache->table.discard_block_of(exit);
}

void forget_code(std::uint64_t start, std::uint64_t end) {
    const CacheLock lock;
    cache->ranges.drop(start, end, discard_between);
}

void look_for_patches_now_and_then() {
    if (cache->last_look != occasion_to_look()) {
        const LibraryScope scope;
        look_for_patches();
    }
}

bool tracer::may_have_translated(std::uint64_t start, std::uint64_t end) {
    return !memsample_stopped && cache->ranges.overlaps_unchanging(start, end);
}

} // namespace memsample::agent
