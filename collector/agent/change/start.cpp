// The start of a process of `memsample try`.

#include "base/binary_finder.hpp"
#include "base/environment.hpp"
#include "base/first_call.hpp"
#include "base/library.hpp"
#include "base/notes.hpp"
#include "base/process.hpp"
#include "change/huge_pages.hpp"
#include "change/placement.hpp"
#include "change/pool.hpp"
#include "change/site_match.hpp"
#include "heap/stack_bounds.hpp"

namespace memsample::agent {
namespace {

/// The loader only warns of a library that it can't preload, and a library need not define `malloc`.
bool allocates_with(const FileIdentity& library) {
    LoadedBinary found;
    return find_binary(word_of(next_function(Hook::of_malloc)), found) &&
           identity_of_binary(found.map->l_name) == library;
}

/// No recorder reads notes here, and a program that locks or limits its memory would pay for their room.
void give_back_note_space() {
    start_notes();
    stop_notes();
    shrink_note_space();
}

void start_change(const ChangePlan& plan) {
    if (plan.change == Change::pool || plan.change == Change::huge_pages) {
        start_pool(plan.change == Change::huge_pages);
    }
    learn_site(plan);
    activate(plan);
    if (plan.change == Change::huge_pages && !plan.is_control) {
        advise_variables(plan);
    }
    if (Library(*::_r_debug.r_map).defines("malloc")) {
        note_obstacle(Obstacle::own_allocator);
    } else if (plan.change == Change::allocator && allocates_with(plan.allocator)) {
        tally(Tallied::process_with_allocator);
    }
}

} // namespace

void start_agent(int count, char** arguments, char** environment) {
    prepare_placement();
    if (enter_program(count, arguments, environment)) {
        start_clock(false);
        give_back_note_space();
        set_top_of_first_stack(arguments);
        start_change(channel().change_plan);
    }
}

} // namespace memsample::agent
