#include "experiment/prepared_change.hpp"

#include "advice/change_site.hpp"
#include "elf/elf_file.hpp"
#include "os/libraries.hpp"
#include "protocol/admission.hpp"

namespace memsample {
namespace {

agent::Change for_agent(ChangeKind kind) {
    switch (kind) {
    case ChangeKind::huge_pages:
        return agent::Change::huge_pages;
    case ChangeKind::align:
        return agent::Change::align;
    case ChangeKind::stagger:
        return agent::Change::stagger;
    case ChangeKind::pool:
        return agent::Change::pool;
    case ChangeKind::allocator:
        break;
    }
    return agent::Change::allocator;
}

std::string why_no_huge_pages(const SystemRoot& root) {
    const std::optional<std::string> mode = root.text("sys/kernel/mm/transparent_hugepage/enabled");
    if (!mode) {
        return "No huge pages are to be had: this kernel has no transparent huge pages.";
    }
    if (mode->find("[never]") != std::string::npos) {
        return "No huge pages are to be had: /sys/kernel/mm/transparent_hugepage/enabled is never, and must be "
               "madvise.";
    }
    return root.field("proc/self/status", "THP_enabled") == "0"
               ? "No huge pages are to be had: whatever started memsample has turned them off, with PR_SET_THP_DISABLE."
               : "";
}

/// In another build, the recording's addresses would be those of other code.
bool is_as_recorded(const Module& module) {
    const std::unique_ptr<ElfFile> binary = ElfFile::open(module.path);
    if (!binary) {
        return false;
    }
    return !module.build_id.empty()
               ? binary->build_id() == module.build_id
               : binary->file()->size() == module.file_size && binary->file()->change_time() == module.file_time;
}

/// Turns a site into the agent's rules.
class SitePlanner {
public:
    SitePlanner(const Tables& tables, PreparedChange& prepared) : tables_(tables), prepared_(prepared) {}

    void add(const SiteCall& call) {
        // A recording leaves out the frames within `operator new`.
        constexpr std::uint32_t unrecorded_frames = 2;
        agent::CallRule& rule = prepared_.plan.rules.at(prepared_.plan.rule_count++);
        rule.frames_inside = call.frames_inside + unrecorded_frames;
        for (const Id id : call.sites) {
            // The site is the last byte of the call.
            const Site& site = tables_.sites[id];
            rule.returns.at(rule.depth++) = place_in(site.module, site.offset + 1);
        }
    }

    void add(const Variable& variable) {
        prepared_.plan.variables.at(prepared_.plan.variable_count++) = {
            place_in(variable.module, static_cast<std::uint64_t>(variable.offset)), variable.size};
    }

private:
    agent::BinaryPlace place_in(Id id, std::uint64_t offset) {
        const Module& module = tables_.modules[id];
        if (checked_.insert(id).second && !is_as_recorded(module)) {
            prepared_.obstacle =
                fmt::format("{} has changed since the recording, or is gone; record again.", module.path);
        }
        return {agent::identity_of(module.path.c_str()), offset + static_cast<std::uint64_t>(module.code_shift)};
    }

    const Tables& tables_;
    PreparedChange& prepared_;
    std::set<Id> checked_; ///< modules
};

void plan_site(PreparedChange& prepared, const Profile& profile) {
    const ChangeSite site = find_change_site(profile, prepared.change.site, agent::CallRule::most_depth);
    prepared.places = site.places;
    prepared.may_site_be_missed = site.may_be_missed;
    if (!site.obstacle.empty()) {
        prepared.obstacle = site.obstacle;
    } else if (site.calls.size() > agent::ChangePlan::most_rules ||
               site.variables.size() > agent::ChangePlan::most_variables) {
        prepared.obstacle = fmt::format("The name stands for more than {} calls or {} variables; choose fewer.",
                                        agent::ChangePlan::most_rules, agent::ChangePlan::most_variables);
    } else if (site.calls.empty() && prepared.change.kind != ChangeKind::huge_pages) {
        prepared.obstacle = fmt::format("{} is a variable, which only the source can move.", prepared.change.site);
    } else {
        SitePlanner planner(profile.tables(), prepared);
        std::ranges::for_each(site.calls, [&](const SiteCall& call) { planner.add(call); });
        std::ranges::for_each(site.variables, [&](const Variable& variable) { planner.add(variable); });
    }
}

void plan_allocator(PreparedChange& prepared) {
    prepared.library = find_library(prepared.change.library);
    if (prepared.library.empty()) {
        prepared.obstacle =
            fmt::format("There is no library called {}; install it, or give its path.", prepared.change.library);
    }
    prepared.plan.allocator = agent::identity_of(prepared.library.c_str());
}

} // namespace

PreparedChange prepare_change(const Change& change, const Profile* profile, const SystemRoot& root) {
    PreparedChange prepared{
        change,
        {.change = for_agent(change.kind), .is_everywhere = change.site.empty(), .alignment = change.alignment}};
    if (change.kind == ChangeKind::allocator) {
        plan_allocator(prepared);
    } else if (profile != nullptr && !change.site.empty()) {
        plan_site(prepared, *profile);
    } else if (profile != nullptr) {
        prepared.may_site_be_missed = change.lacks_site;
        prepared.places = change.lacks_site ? std::vector<std::string>()
                                            : places_of_large_blocks(*profile, agent::smallest_staggered_bytes);
    }
    if (change.kind == ChangeKind::huge_pages && prepared.obstacle.empty()) {
        prepared.obstacle = why_no_huge_pages(root);
    }
    return prepared;
}

} // namespace memsample
