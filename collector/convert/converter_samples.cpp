// The converter's way from one of perf's samples to one of the session's.

#include "convert/converter.hpp"
#include "convert/own_memory.hpp"
#include "perf/data_source.hpp"
#include "protocol/channel.hpp"

namespace memsample {
namespace {

bool is_plausible_user_address(std::uint64_t address) {
    return address >= 64 * kib && address >> 47 == 0;
}

/// The event's own kind wins, since kernels have marked the stores of Intel's E-cores as loads.
AccessKind reported_kind(const SampleRecord& record, const EventRole& role) {
    return role.kind != AccessKind::unknown ? role.kind : access_kind_of(record.data_source);
}

bool is_wanted(const SampleRecord& record, const EventRole& role) {
    const AccessKind kind = reported_kind(record, role);
    return (!role.only_accesses || kind != AccessKind::unknown) &&
           (!role.only_user_space || (!record.in_kernel && record.address >> 63 == 0)) &&
           (role.min_latency == 0 || (kind == AccessKind::load && record.latency >= role.min_latency));
}

/// With the fields that need no lookup.
Sample sample_of(const SampleRecord& record, const EventRole& role, std::uint64_t time, const x86::Blame& access) {
    Sample sample;
    sample[Field::stream] = role.stream;
    sample[Field::time] = time;
    sample[Field::cpu] = record.cpu ? std::uint64_t{*record.cpu} + 1 : 0;
    sample[Field::address] = access.address;
    sample[Field::anchor] = access.anchor;
    sample[Field::weight] = record.period;
    sample[Field::latency] = record.latency;
    sample[Field::outcome] = outcome_of(record.data_source, role.source).pack();
    return sample;
}

} // namespace

x86::Blame Converter::blame(const SampleRecord& record, std::uint64_t ip, const EventRole& role, const CodePoint& point,
                            const x86::Registers& registers, std::uint64_t time) {
    const std::uint64_t offset = ip - point.base;
    if (role.source == Source::timer && record.address == 0) {
        const bool can_decode =
            point.code && !record.in_kernel &&
            (record.register_mask & x86::sampled_general_registers) == x86::sampled_general_registers;
        return can_decode && role.has_x86_registers
                   ? code_.blame(*point.code, offset, registers, point.base, record, time)
                   : x86::Blame{offset};
    }
    x86::Blame blame{offset, reported_kind(record, role), 0, record.address};
    // A fault on the instruction's own bytes is a fetch.
    const bool is_data_fault = role.source == Source::faults && record.address - record.ip >= 15;
    if (point.code && record.address != 0 && (is_data_fault || record.exact_ip)) {
        const CodeReader::Access access = code_.access_at(*point.code, offset);
        blame.size = access.size;
        if (blame.kind == AccessKind::unknown && !access.copies_string) {
            blame.kind = access.kind;
        } else if (blame.kind == AccessKind::unknown && (registers.known & x86::set_of(x86::rdi)) != 0) {
            const bool at_destination =
                record.address - registers.values[x86::rdi] <= record.address - registers.values[x86::rsi];
            blame.kind = at_destination ? AccessKind::store : AccessKind::load;
        }
    }
    return blame;
}

Converter::SampledData Converter::locate_data(LiveProcess& process, const SampleRecord& record, std::uint64_t time,
                                              x86::Blame& access) {
    if (access.is_thread_relative) {
        return {thread_locals_.place_relative(process, record.tid, time, access)};
    }
    const std::uint64_t place = std::max(access.address, access.anchor);
    if (place == 0) {
        return {};
    }
    Mapping* mapping = process.space.find_data(place);
    if (mapping == nullptr && is_plausible_user_address(place)) {
        mapping = processes_.find_unreported(process, place, time);
    }
    // What was only deduced must at least be mapped; what the kernel reported is kept as it is.
    const bool is_mapped = mapping != nullptr && mapping->kind != Mapping::Kind::reserved;
    if (!is_mapped && record.address == 0 &&
        (access.anchor != 0 || access.inferred || !is_plausible_user_address(place))) {
        access = {access.offset, access.kind, access.size};
        return {};
    }
    Extent valid{0, UINT64_MAX};
    const Id region = data_region(process, mapping, place, time, valid);
    return {region, mapping != nullptr ? mapping->end - mapping->start : 0};
}

bool Converter::admits(const SampleRecord& record, const EventRole& role) {
    if (role.stream == 0 || (role.samples_whole_cpu && !processes_.is_running(record.pid))) {
        return false;
    }
    ++samples_taken_;
    if (paused_since_ && role.source == Source::timer) {
        paused_time_ += record.period;
    }
    return !paused_since_ && is_wanted(record, role);
}

void Converter::learn_of_thread(LiveProcess& process, const SampleRecord& record, const x86::Registers& registers,
                                std::uint64_t time) {
    if ((registers.known & x86::set_of(x86::rsp)) != 0) {
        Catalogue::note_stack(process, record.tid, registers.values[x86::rsp]);
    }
    thread_locals_.note_thread(process, record.tid, registers.values[x86::rsp], time);
}

Converter::SampledCode Converter::find_code(LiveProcess& process, const SampleRecord& record, const EventRole& role,
                                            const x86::Registers& registers, std::uint64_t time) {
    SampledCode code{.ip = record.ip};
    if (record.in_kernel) {
        code.point = {kernel_code_};
        code.is_programs = true;
        return code;
    }
    if (process.space.find(record.ip) == nullptr) {
        processes_.find_unreported(process, record.ip, time);
    }
    code.original = original_place_ ? original_place_(record.pid, record.ip) : std::nullopt;
    if (code.original) {
        // The timer interrupts after the access that it waited for.
        const bool is_after_access = role.source == Source::timer && code.original->next_pc != 0;
        code.ip = is_after_access ? code.original->next_pc : code.original->access_pc;
    }
    code.in_agent =
        works_for_agent(process, code.ip, registers) || (code.original && is_own_address(process, record.address));
    // Naming the recorder's own samples would be work that draws more of them.
    const bool is_own = code.in_agent || surroundings_.is_recorder(record.pid);
    code.point = is_own ? CodePoint{own_code_, code.ip} : locate_code(process, code.ip);
    code.is_programs = code.point.code != own_code_;
    return code;
}

x86::Blame Converter::find_access(const SampleRecord& record, const EventRole& role, const SampledCode& code,
                                  x86::Registers& registers, std::uint64_t time) {
    x86::Blame access{code.in_agent ? 0 : code.ip - code.point.base, reported_kind(record, role)};
    if (code.original && !code.in_agent && role.source != Source::timer) {
        access.address = record.address;
        return access;
    }
    if (!code.is_programs || (code.original && code.original->next_pc == 0)) {
        return access;
    }
    if (code.original) {
        // The tracer has r11 for itself, so no address that is derived from it may look real.
        constexpr std::uint64_t outside_user_space = std::uint64_t{1} << 56;
        registers.values[x86::r11] |= outside_user_space;
    }
    return blame(record, code.ip, role, code.point, registers, time);
}

void Converter::charge_code(Sample& sample, LiveProcess& process, const SampleRecord& record, const EventRole& role,
                            const SampledCode& code, const x86::Blame& access, const x86::Registers& registers) {
    const bool ran_natively = !code.original;
    Charger::Charge charge;
    if (code.is_programs && !record.in_kernel) {
        const SampleRecord* const with_stack = ran_natively && role.has_x86_registers ? &record : nullptr;
        charge = charger_.charge(process, {record.tid, sample[Field::time], code.ip}, with_stack);
    }
    const Site site{.offset = access.offset,
                    .kind = access.kind,
                    .size = access.size,
                    .inferred = access.inferred,
                    .in_tracer = code.original || code.in_agent,
                    .called_from = charge.called_from};
    const bool has_own_registers = role.source == Source::timer && ran_natively && access.kind != AccessKind::unknown;
    sample[Field::site] = sampled_site(code.point, site, has_own_registers ? &registers : nullptr);
    if (code.is_programs && code.point.code && !record.in_kernel && role.source != Source::faults) {
        loops_.note_sample(*code.point.code, {.id = static_cast<Id>(sample[Field::site]), .offset = access.offset},
                           record.pid, has_own_registers ? &registers : nullptr);
    }
    sample[Field::code_base] = code.point.base;

    const bool has_chain = !record.call_chain.empty() || (!record.stack.empty() && !role.has_short_stack);
    if (has_chain && ran_natively) {
        sample[Field::call] = call_chain(process, record, role, registers, charge.python_stack);
    }
}

std::uint64_t Converter::CodePoint::key_of(std::uint64_t offset) const {
    return (code ? agent::hash_path(code->files()->module.path) : 0) + offset;
}

void Converter::add_sample(const SampleRecord& record, const EventRole& role, std::uint64_t time) {
    if (!admits(record, role)) {
        return;
    }
    LiveProcess& process = processes_.process(record.pid, time);
    x86::Registers registers = role.has_x86_registers ? x86::registers_of(record) : x86::Registers{};
    if (role.has_arm_stack_pointer && !record.registers.empty()) {
        Catalogue::note_stack(process, record.tid, ByteReader(record.registers).u64("stack pointer"));
    }
    learn_of_thread(process, record, registers, time);
    const SampledCode code = find_code(process, record, role, registers, time);
    thread_locals_.note_code(process, record.tid, code.point.code.get(), time);
    x86::Blame access = find_access(record, role, code, registers, time);
    const SampledData data = locate_data(process, record, time, access);

    Sample sample = sample_of(record, role, time, access);
    sample[Field::region] = data.region;
    sample[Field::thread] = processes_.thread_id(process, record.tid);
    charge_code(sample, process, record, role, code, access, registers);
    if (!sample_taker_) {
        writer_.add(sample);
        return;
    }
    const std::string_view module = code.point.code ? code.point.code->files()->module.path : std::string_view();
    sample_taker_(sample, {record.tid, role.source == Source::timer, code.in_agent, code.original.has_value(),
                           code.point.key_of(access.offset), data.mapping_bytes, role.is_beside_timer,
                           access.kind != AccessKind::unknown, record.ip, module});
}

} // namespace memsample
