#include "codec/path_grammar.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

constexpr unsigned max_rounds = 24;
constexpr unsigned max_depth = 2 * max_rounds + 2;

/// A symbol is defined where it first appears, and from then on goes by its number.
enum Token : std::uint8_t { new_path, new_pair, new_repeat, first_reference };
enum PathPart : std::uint8_t { high_bytes, low_bytes, path_steps, repeat_counts };

/// Open addressing, for keys of two numbers. With Boost's flat map here and in PathTable, encoding paths takes a sixth
/// longer.
class PairTable {
public:
    struct Entry {
        std::uint64_t key = UINT64_MAX;
        std::uint32_t count = 0;
        std::uint32_t symbol = 0; ///< 0 until it has one; a rule's is never 0
    };

    /// The entry's index, which holds until the next `clear`.
    std::uint32_t find(std::uint32_t first, std::uint32_t other) {
        const std::uint64_t key = std::uint64_t{first} << 32 | other;
        std::uint32_t& slot = slot_for(key);
        if (slot != 0) {
            return slot - 1;
        }
        entries_.push_back({key});
        slot = static_cast<std::uint32_t>(entries_.size());
        if (3 * entries_.size() > slots_.size()) {
            slots_.assign(4 * slots_.size(), 0);
            for (std::uint32_t index = 0; const Entry& entry : entries_) {
                slot_for(entry.key) = ++index;
            }
        }
        return static_cast<std::uint32_t>(entries_.size() - 1);
    }
    Entry& operator[](std::uint32_t index) { return entries_[index]; }
    void clear() {
        entries_.clear();
        std::ranges::fill(slots_, 0);
    }

private:
    std::uint32_t& slot_for(std::uint64_t key) {
        std::size_t index = (key * 0x9e3779b97f4a7c15 >> 32) & (slots_.size() - 1);
        while (slots_[index] != 0 && entries_[slots_[index] - 1].key != key) {
            index = (index + 1) & (slots_.size() - 1);
        }
        return slots_[index];
    }

    std::vector<Entry> entries_;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64);
};

/// Shortens a sequence in rounds. Each makes a rule of every pair that is commoner than its neighbours.
class Grammar {
public:
    struct Rule {
        Token kind;
        std::uint32_t first;
        std::uint32_t second;
    };

    Grammar(std::size_t paths, const std::vector<PathRun>& runs) : paths_(static_cast<std::uint32_t>(paths)) {
        for (const PathRun& run : runs) {
            sequence_.push_back(symbol_for(run));
        }
        // The last rounds gain little, and zstd finds much of that. In a long sequence it finds nearly all, sooner.
        constexpr std::size_t least_gain = 8;
        constexpr std::size_t longest = 32 << 10;
        for (unsigned round = 0; round < max_rounds && sequence_.size() > 2 && sequence_.size() <= longest; ++round) {
            const std::size_t before = sequence_.size();
            fold_pairs();
            if (least_gain * (before - sequence_.size()) < before) {
                break;
            }
        }
    }

    const std::vector<std::uint32_t>& sequence() const { return sequence_; }
    std::size_t symbols() const { return paths_ + rules_.size(); }
    /// Null for a path.
    const Rule* rule_of(std::uint32_t symbol) const { return symbol < paths_ ? nullptr : &rules_[symbol - paths_]; }

private:
    std::uint32_t symbol_for(PairTable::Entry& entry, const Rule& rule) {
        if (entry.symbol == 0) {
            entry.symbol = static_cast<std::uint32_t>(symbols());
            rules_.push_back(rule);
        }
        return entry.symbol;
    }

    std::uint32_t symbol_for(const PathRun& run) {
        return run.count == 1
                   ? run.symbol
                   : symbol_for(repeats_[repeats_.find(run.symbol, run.count)], {new_repeat, run.symbol, run.count});
    }

    void fold_pairs() {
        constexpr std::uint32_t fewest_uses = 3;
        const std::size_t size = sequence_.size();
        pairs_.clear();
        pair_at_.resize(size - 1);
        for (std::size_t at = 0; at + 1 < size; ++at) {
            ++pairs_[pair_at_[at] = pairs_.find(sequence_[at], sequence_[at + 1])].count;
        }
        // Counts that are close are taken as equal, or chance would split a loop at different places.
        const auto rank = [&](std::size_t at) {
            return at + 1 < size ? std::bit_width(pairs_[pair_at_[at]].count) : 0;
        };
        std::size_t kept = 0;
        PathRun run;
        for (std::size_t at = 0; at < size; ++at) {
            std::uint32_t symbol = sequence_[at];
            if (at + 1 < size && pairs_[pair_at_[at]].count >= fewest_uses &&
                (rank(at) > rank(at + 1) || (rank(at) == rank(at + 1) && pair_at_[at] <= pair_at_[at + 1]))) {
                symbol = symbol_for(pairs_[pair_at_[at]], {new_pair, symbol, sequence_[at + 1]});
                ++at;
            }
            if (run.count > 0 && run.symbol != symbol) {
                sequence_[kept++] = symbol_for(std::exchange(run, {}));
            }
            run = {symbol, run.count + 1};
        }
        sequence_[kept++] = symbol_for(run);
        sequence_.resize(kept);
    }

    std::uint32_t paths_;
    std::vector<Rule> rules_;
    std::vector<std::uint32_t> sequence_;
    PairTable repeats_;
    PairTable pairs_;
    std::vector<std::uint32_t> pair_at_;
};

template <class PathOf> class GrammarWriter {
public:
    GrammarWriter(const Grammar& grammar, PathOf path_of)
        : grammar_(grammar), path_of_(path_of), tokens_(grammar.symbols()) {}

    std::array<Bytes, 4> write() {
        for (const std::uint32_t symbol : grammar_.sequence()) {
            write(symbol);
        }
        return std::move(parts_);
    }

private:
    void put(std::uint32_t token) {
        append_varint(parts_[high_bytes],
                      token < first_reference ? token : first_reference + (token - first_reference) / 256);
        if (token >= first_reference) {
            parts_[low_bytes].push_back(static_cast<std::uint8_t>(token - first_reference));
        }
    }

    void write(std::uint32_t symbol) {
        if (tokens_[symbol] != 0) {
            put(tokens_[symbol]);
            return;
        }
        const Grammar::Rule* const rule = grammar_.rule_of(symbol);
        put(rule != nullptr ? rule->kind : new_path);
        if (rule == nullptr) {
            write_path(path_of_(symbol));
        } else {
            write(rule->first);
            rule->kind == new_pair ? write(rule->second) : append_varint(parts_[repeat_counts], rule->second);
        }
        tokens_[symbol] = next_token_++;
    }

    /// As stretches of consecutive numbers: where each starts, its length, and whether another follows.
    void write_path(std::span<const std::uint32_t> path) {
        for (std::size_t at = 0; at < path.size();) {
            std::size_t end = at + 1;
            while (end < path.size() && path[end] == path[end - 1] + 1) {
                ++end;
            }
            const std::uint32_t step = at == 0 ? path[at] + 1 : path[at] - path[at - 1];
            append_varint(parts_[path_steps], path[at] == unseen_ ? 0 : step);
            append_varint(parts_[path_steps], (end - at - 1) * 2 + (end < path.size() ? 1 : 0));
            unseen_ = std::max(unseen_, path[end - 1] + 1);
            at = end;
        }
    }

    const Grammar& grammar_;
    PathOf path_of_;
    std::vector<std::uint32_t> tokens_;
    std::uint32_t next_token_ = first_reference;
    std::uint32_t unseen_ = 0;
    std::array<Bytes, 4> parts_;
};

/// Numbers the different paths as they come.
class PathTable {
public:
    using Path = std::span<const std::uint32_t>;

    std::uint32_t symbol_of(Path path, std::uint64_t hash) {
        std::uint32_t& slot = slot_for(path, hash);
        if (slot != 0) {
            return slot - 1;
        }
        known_.push_back({path, hash});
        slot = static_cast<std::uint32_t>(known_.size());
        if (4 * known_.size() > slots_.size()) {
            slots_.assign(4 * slots_.size(), 0);
            for (std::uint32_t index = 0; const Known& known : known_) {
                slot_for(known.path, known.hash) = ++index;
            }
        }
        return static_cast<std::uint32_t>(known_.size() - 1);
    }
    std::size_t size() const { return known_.size(); }
    Path operator[](std::uint32_t symbol) const { return known_[symbol].path; }

private:
    struct Known {
        Path path;
        std::uint64_t hash;
    };

    std::uint32_t& slot_for(Path path, std::uint64_t hash) {
        for (std::size_t index = hash >> 40;; ++index) {
            std::uint32_t& slot = slots_[index & (slots_.size() - 1)];
            if (slot == 0 || (known_[slot - 1].hash == hash && known_[slot - 1].path.size() == path.size() &&
                              std::equal(path.begin(), path.end(), known_[slot - 1].path.begin()))) {
                return slot;
            }
        }
    }

    std::vector<Known> known_;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1024); ///< a symbol plus one
};

} // namespace

std::array<Bytes, 4> encode_paths(std::span<const std::uint32_t> numbers) {
    PathTable paths;
    std::vector<PathRun> runs;
    const std::uint32_t* const end = numbers.data() + numbers.size();
    for (const std::uint32_t* start = numbers.data(); start < end;) {
        const std::uint32_t* const limit = start + std::min<std::size_t>(end - start, max_path_length);
        const std::uint32_t* next = start + 1;
        std::uint64_t hash = *start + 1;
        for (; next < limit && next[0] > next[-1]; ++next) {
            hash = std::rotl(hash, 11) + *next;
        }
        const std::uint32_t symbol = paths.symbol_of({start, next}, hash * 0x9e3779b97f4a7c15);
        if (runs.empty() || runs.back().symbol != symbol) {
            runs.push_back({symbol, 1});
        } else if (const std::ptrdiff_t length = next - start; ++runs.back().count > 2 && next < end) {
            // While a loop keeps to its path, its passes are only counted. The last might go on as a longer path.
            const std::ptrdiff_t passes =
                std::max<std::ptrdiff_t>(std::mismatch(next, end, start).first - next - 1, 0) / length;
            runs.back().count += static_cast<std::uint32_t>(passes);
            next += passes * length;
        }
        start = next;
    }
    const Grammar grammar(paths.size(), runs);
    return GrammarWriter(grammar, [&](std::uint32_t symbol) { return paths[symbol]; }).write();
}

class PathDecoder::Parser {
public:
    Parser(PathDecoder& decoder, const std::array<ByteSpan, 4>& parts, std::size_t sites, std::size_t rows)
        : numbers_(decoder.numbers_), symbols_(decoder.symbols_), high_(parts[high_bytes]), low_(parts[low_bytes]),
          steps_(parts[path_steps]), counts_(parts[repeat_counts]), sites_(sites), rows_(rows) {}

    std::uint32_t read_symbol(unsigned depth) {
        const std::uint64_t token = high_.varint("path token");
        require(depth <= max_depth);
        if (token >= first_reference) {
            const std::uint64_t symbol = (token - first_reference) * 256 + low_.read<std::uint8_t>("path token");
            require(symbol < symbols_.size());
            return static_cast<std::uint32_t>(symbol);
        }
        if (token == new_path) {
            const std::size_t start = numbers_.size();
            read_path();
            return define(Shape::path, 0, start, numbers_.size() - start, numbers_.size() - start);
        }
        const std::uint32_t first = read_symbol(depth + 1);
        if (token == new_repeat) {
            const std::uint64_t count = counts_.varint("repeat count");
            require(count > 0 && count <= rows_);
            return define(Shape::repeat, symbols_[first].depth + 1U, first, count, count * symbols_[first].rows);
        }
        const std::uint32_t other = read_symbol(depth + 1);
        return define(Shape::pair, std::max(symbols_[first].depth, symbols_[other].depth) + 1U, first, other,
                      symbols_[first].rows + symbols_[other].rows);
    }

    static void require(bool holds) {
        if (!holds) {
            throw FormatError("a trace's paths make no sense");
        }
    }

private:
    std::uint32_t define(Shape shape, unsigned depth, std::uint64_t first, std::uint64_t other, std::uint64_t rows) {
        require(rows <= rows_ && depth <= max_depth && symbols_.size() < 4 * rows_);
        symbols_.push_back({shape, static_cast<std::uint8_t>(depth), static_cast<std::uint32_t>(first),
                            static_cast<std::uint32_t>(other), static_cast<std::uint32_t>(rows)});
        return static_cast<std::uint32_t>(symbols_.size() - 1);
    }

    void read_path() {
        const std::size_t start = numbers_.size();
        std::uint64_t lowest = 0;
        for (bool has_more = true; has_more;) {
            const std::uint64_t step = steps_.varint("path step");
            const std::uint64_t length = steps_.varint("path length");
            const std::uint64_t first = step == 0 ? unseen_ : lowest + step - 1;
            const std::uint64_t count = length / 2 + 1;
            has_more = length % 2 != 0;
            require(first >= lowest && first < sites_ && count <= sites_ - first &&
                    numbers_.size() - start + count <= max_path_length && numbers_.size() + count <= rows_);
            for (lowest = first; lowest < first + count; ++lowest) {
                numbers_.push_back(static_cast<std::uint32_t>(lowest));
            }
            unseen_ = std::max(unseen_, lowest);
        }
    }

    std::vector<std::uint32_t>& numbers_;
    std::vector<Symbol>& symbols_;
    ByteReader high_;
    ByteReader low_;
    ByteReader steps_;
    ByteReader counts_;
    std::size_t sites_;
    std::size_t rows_;
    std::uint64_t unseen_ = 0;
};

PathDecoder::PathDecoder(const std::array<ByteSpan, 4>& parts, std::size_t sites, std::size_t rows) {
    Parser parser(*this, parts, sites, rows);
    for (std::size_t done = 0; done < rows;) {
        pending_.push_back({parser.read_symbol(0), 1});
        done += symbols_[pending_.back().symbol].rows;
        Parser::require(done <= rows);
    }
    std::ranges::reverse(pending_);
}

PathDecoder::Loop PathDecoder::next() {
    PathRun run = pending_.back();
    pending_.pop_back();
    while (true) {
        const Symbol& symbol = symbols_[run.symbol];
        if (symbol.shape == Shape::path) {
            return {{numbers_.data() + symbol.first, symbol.second}, run.count};
        }
        if (symbol.shape == Shape::repeat) {
            run = {symbol.first, run.count * symbol.second};
            continue;
        }
        if (run.count > 1) {
            pending_.push_back({run.symbol, run.count - 1});
        }
        pending_.push_back({symbol.second, 1});
        run = {symbol.first, 1};
    }
}

} // namespace memsample
