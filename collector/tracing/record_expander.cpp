#include "tracing/record_expander.hpp"

#include <utility>

namespace memsample {
namespace {

class Expander {
public:
    Expander(const RecipeBook& book, std::uint64_t thread_pointer, const TakeTouches& take)
        : book_(book), thread_pointer_(thread_pointer), take_(take) {}

    Expansion run(ByteSpan records) {
        for (ByteSpan rest = records; !rest.empty() && is_wanted_;) {
            rest = rest.subspan(expand_simple(rest));
            bytes_done_ = records.size() - rest.size();
            if (rest.empty()) {
                break;
            }
            if (next_ >= &touches_[batch_size]) {
                flush();
            } else if (const Entry* const last = last_entry(book_.entries(), rest.data(), rest.size())) {
                expand_record(*last, rest.data());
                rest = rest.subspan(last->record_bytes);
            } else {
                result_.is_whole = false;
                break;
            }
        }
        bytes_done_ = records.size();
        flush();
        return result_;
    }

private:
    static constexpr std::size_t batch_size = 512;

    /// Goes on until the batch is full or a record needs more care, and returns the bytes done.
    [[gnu::noinline]] std::size_t expand_simple(ByteSpan records) {
        const std::span<const Entry> entries = book_.entries();
        const std::uint8_t* record = records.data();
        const std::uint8_t* const end = record + records.size();
        const std::uint64_t thread_pointer = thread_pointer_;
        Touch* next = next_;
        while (record < end && next < &touches_[batch_size]) {
            // The records were last in another core's cache.
            __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(record) + 1024));
            const Entry* const last = last_entry(entries, record, static_cast<std::size_t>(end - record));
            if (last == nullptr || !last->is_simple) [[unlikely]] {
                break;
            }
            const Entry* entry = last - last->position;
            do {
                *next++ = {entry->address_in(record, thread_pointer), entry->operand, entry->size};
            } while (entry++ != last);
            record += last->record_bytes;
        }
        result_.recipes += static_cast<std::size_t>(next - std::exchange(next_, next));
        return static_cast<std::size_t>(record - records.data());
    }

    void expand_record(const Entry& last, const std::uint8_t* record) {
        runs_.clear();
        result_.unknown += read_runs(book_, last, record, thread_pointer_, runs_);
        result_.recipes += last.position + 1U;
        for (const TouchRun& run : runs_) {
            for (std::uint64_t index = 0; index < run.count && is_wanted_; ++index) {
                add(run.first, run.offset_of(index));
                if (run.has_partner()) {
                    add(run.partner, run.offset_of(index));
                }
            }
        }
    }

    void flush() {
        is_wanted_ = is_wanted_ && (next_ == touches_.data() || take_({touches_.data(), next_}, bytes_done_));
        next_ = touches_.data();
    }

    void add(const Touch& touch, std::uint64_t offset) {
        if (next_ >= &touches_[batch_size]) {
            flush();
        }
        *next_++ = {touch.address + offset, touch.operand, touch.size};
    }

    const RecipeBook& book_;
    std::uint64_t thread_pointer_;
    const TakeTouches& take_;
    /// With room for a whole record behind a full batch.
    std::array<Touch, batch_size + 257> touches_;
    Touch* next_ = touches_.data();
    std::vector<TouchRun> runs_;
    std::size_t bytes_done_ = 0;
    bool is_wanted_ = true;
    Expansion result_;
};

} // namespace

Expansion expand_records(const RecipeBook& book, ByteSpan records, std::uint64_t thread_pointer,
                         const TakeTouches& take) {
    return Expander(book, thread_pointer, take).run(records);
}

} // namespace memsample
