#include "tracer/block_table.hpp"

#include "protocol/newer_advice.hpp"
#include "protocol/system.hpp"
#include "translate/assembler.hpp"

#include <sys/mman.h>

namespace memsample::agent {

void BlockTable::start(CacheCode* code) {
    code_ = code;
    block_count_ = 1;
    exit_count_ = EXIT_FIRST_STUB;
    Assembler(&code_->stubs[EXIT_LOOKUP_MISS * stub_bytes]).jump_through_context(CONTEXT_MISS_GATE);
}

std::uint32_t& BlockTable::bucket_of(std::uint64_t pc) {
    // Blocks that are near each other share a page of buckets.
    return buckets_[(pc >> 2 ^ pc >> 18 << 4) % buckets_.size()];
}

Block* BlockTable::find(std::uint64_t pc, Variant variant) {
    for (std::uint32_t* link = &bucket_of(pc); *link != 0;) {
        Block& block = blocks_[*link];
        if (block.is_discarded) {
            *link = block.next_in_bucket;
        } else if (block.pc == pc && block.variant == variant) {
            return &block;
        } else {
            link = &block.next_in_bucket;
        }
    }
    return nullptr;
}

bool BlockTable::has_room() const {
    return code_bytes_ + BlockRoom::max_code_bytes <= code_->blocks.size() && block_count_ + 1 < max_blocks &&
           exit_count_ + BlockRoom::max_exits <= exits_.size() && mark_count_ + BlockRoom::max_marks <= max_marks;
}

BlockTable::LookupTable& BlockTable::lookup_table(Variant variant) {
    LookupTable*& table = lookup_tables_[static_cast<std::size_t>(variant)];
    if (table == nullptr) {
        const std::uint64_t first = word_of(&lookup_room_) / sizeof(LookupTable) + 1;
        table = std::bit_cast<LookupTable*>((first + static_cast<std::size_t>(variant)) * sizeof(LookupTable));
        system_call(SYS_madvise, table, sizeof(LookupTable), populate_for_writing);
        table->fill(stub(EXIT_LOOKUP_MISS));
    }
    return *table;
}

BlockRoom BlockTable::room(Variant variant) {
    return {.cache = code_->blocks.data(),
            .code = &code_->blocks[code_bytes_],
            .marks = &marks_[mark_count_],
            .exits = &exits_[exit_count_],
            .stubs = &code_->stubs[exit_count_ * stub_bytes],
            .first_exit = exit_count_,
            .lookup_table = lookup_table(variant).data()};
}

Block& BlockTable::add(const BlockPlan& plan, Variant variant, const WrittenBlock& written,
                       std::uint32_t first_recipe) {
    const auto offset_of = [this](const std::uint8_t* place) {
        return static_cast<std::uint32_t>(place != nullptr ? place - code_->blocks.data() : 0);
    };
    const std::uint32_t number = block_count_++;
    Block& block = blocks_[number] = {.pc = plan.pc,
                                      .target = plan.step_count > 0 ? plan.steps[plan.step_count - 1].target : 0,
                                      .start = code_bytes_,
                                      .entry = offset_of(written.entry),
                                      .landing = offset_of(written.landing),
                                      .next_landing = offset_of(written.next_landing),
                                      .first_mark = mark_count_,
                                      .first_recipe = first_recipe,
                                      .next_in_bucket = bucket_of(plan.pc),
                                      .variant = variant};
    bucket_of(plan.pc) = number;
    for (std::size_t index = 0; index < written.exits; ++index) {
        exits_[exit_count_++].block = number;
    }
    mark_count_ += static_cast<std::uint32_t>(written.marks);
    blocks_[number + 1].first_mark = mark_count_;
    code_bytes_ = (offset_of(written.end) + 15) / 16 * 16;
    return block;
}

void BlockTable::link(std::uint32_t exit, Block& block) {
    Exit& from = exits_[exit];
    if (!from.is_linked && blocks_[from.block].variant == block.variant) {
        from.is_linked = true;
        from.next_linked = block.first_linked;
        block.first_linked = exit;
        Assembler::redirect(&code_->blocks[from.displacement_at], entry_of(block));
    }
}

void BlockTable::list(Block& block) {
    const std::size_t bucket = block.pc % lookup_buckets;
    if (block.listed_in != chain_versions_[bucket] + 1) {
        block.listed_in = chain_versions_[bucket] + 1;
        const std::uint8_t*& first = lookup_table(block.variant)[bucket];
        Assembler::redirect(&code_->blocks[block.next_landing], first);
        first = &code_->blocks[block.landing];
    }
}

void BlockTable::discard(Block& block) {
    if (block.is_discarded) {
        return;
    }
    block.is_discarded = true;
    for (std::uint32_t number = block.first_linked; number != 0; number = exits_[number].next_linked) {
        exits_[number].is_linked = false;
        Assembler::redirect(&code_->blocks[exits_[number].displacement_at], stub(number));
    }
    if (block.listed_in != 0) {
        // The others in its chain are listed again when they are missed.
        ++chain_versions_[block.pc % lookup_buckets];
        for (LookupTable* const table : lookup_tables_) {
            if (table != nullptr) {
                (*table)[block.pc % lookup_buckets] = stub(EXIT_LOOKUP_MISS);
            }
        }
    }
}

void BlockTable::discard_block_of(std::uint32_t exit) {
    discard(blocks_[exits_[exit].block]);
}

void BlockTable::discard_between(std::uint64_t start, std::uint64_t end) {
    for (Block& block : std::span(blocks_).subspan(1, block_count_ - 1)) {
        if (block.pc >= start && block.pc < end) {
            discard(block);
        }
    }
}

Spot BlockTable::locate(std::uint64_t address) const {
    if (address >= word_of(code_->stubs.data())) {
        const std::size_t number = (address - word_of(code_->stubs.data())) / stub_bytes;
        return number == EXIT_LOOKUP_MISS
                   ? Spot{{.at_home = static_cast<std::uint16_t>(bit_of(r11) | bit_of(rax) | bit_of(rcx)),
                           .pc = Mark::Pc::in_rax}}
                   : Spot{{}, exits_[number].pc};
    }
    const std::uint64_t offset = address - word_of(code_->blocks.data());
    const Block* const block =
        std::ranges::upper_bound(&blocks_[1], &blocks_[block_count_], offset, {}, &Block::start) - 1;
    const Mark& mark = *(std::ranges::upper_bound(&marks_[block->first_mark], &marks_[block[1].first_mark],
                                                  offset - block->start, {}, &Mark::offset) -
                         1);
    return {mark, mark.pc == Mark::Pc::at_target ? block->target : block->pc + mark.pc_offset, block->first_recipe};
}

} // namespace memsample::agent
