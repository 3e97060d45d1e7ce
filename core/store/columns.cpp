#include "store/columns.hpp"

#include "store/packing.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <unordered_map>

namespace memsample {
namespace {

enum class Encoding : std::uint8_t { constant, plain, delta, keyed_delta, dictionary, text };

constexpr std::size_t key_slots = 4096;
constexpr std::size_t max_dictionary_size = 256;
constexpr std::size_t trial_rows = 4096;

/// Predicts the last value that had the same key, or else the last value of all.
class KeyedPredictor {
public:
    std::uint64_t predict(std::uint64_t key) const {
        return seen_[key % key_slots] ? last_[key % key_slots] : previous_;
    }
    void update(std::uint64_t key, std::uint64_t value) {
        seen_[key % key_slots] = true;
        last_[key % key_slots] = previous_ = value;
    }

private:
    std::array<std::uint64_t, key_slots> last_{};
    std::array<bool, key_slots> seen_{};
    std::uint64_t previous_ = 0;
};

Column differences(std::span<const std::uint64_t> values, const Column* keys) {
    Column coded(values.size());
    KeyedPredictor predictor;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const std::uint64_t key = keys != nullptr ? (*keys)[row] : 0;
        coded[row] = zigzag(values[row] - predictor.predict(key));
        predictor.update(key, values[row]);
    }
    return coded;
}

/// False if the column has too many distinct values for a dictionary.
bool build_dictionary(const Column& values, Bytes& dictionary, Column& indices) {
    std::unordered_map<std::uint64_t, std::uint64_t> index_of;
    Bytes entries;
    for (const std::uint64_t value : values) {
        const auto [entry, added] = index_of.try_emplace(value, index_of.size());
        if (added) {
            if (index_of.size() > max_dictionary_size) {
                return false;
            }
            append_varint(entries, value);
        }
        indices.push_back(entry->second);
    }
    append_varint(dictionary, index_of.size());
    append_bytes(dictionary, entries);
    return true;
}

Bytes encode_varying(const Column& values, std::span<const KeyColumn> keys) {
    const auto trial = std::span(values).first(std::min(values.size(), trial_rows));
    Encoding best = Encoding::plain;
    const KeyColumn* best_key = nullptr;
    double best_bits = packed_bits_per_value(trial);
    const auto consider = [&](Encoding encoding, const KeyColumn* key, double bits) {
        if (bits < best_bits) {
            std::tie(best, best_key, best_bits) = std::tuple(encoding, key, bits);
        }
    };
    consider(Encoding::delta, nullptr, packed_bits_per_value(differences(trial, nullptr)));
    for (const KeyColumn& key : keys) {
        consider(Encoding::keyed_delta, &key, packed_bits_per_value(differences(trial, key.values)));
    }
    Bytes dictionary;
    Column indices;
    if (build_dictionary(values, dictionary, indices)) {
        consider(Encoding::dictionary, nullptr,
                 packed_bits_per_value(std::span(indices).first(trial.size())) +
                     ratio(8 * dictionary.size(), values.size()));
    }

    Bytes body{static_cast<std::uint8_t>(best)};
    if (best == Encoding::plain) {
        pack_integers(values, body);
    } else if (best == Encoding::dictionary) {
        append_bytes(body, dictionary);
        pack_integers(indices, body);
    } else if (best_key != nullptr) {
        append_varint(body, best_key->number);
        pack_integers(differences(values, best_key->values), body);
    } else {
        pack_integers(differences(values, nullptr), body);
    }
    return body;
}

void append_column(std::uint32_t number, ByteSpan body, Bytes& payload) {
    append_varint(payload, number);
    append_varint(payload, body.size());
    append_bytes(payload, body);
}

void decode_dictionary(ByteReader& body, std::size_t rows, Column& values) {
    const std::uint64_t size = body.varint("dictionary size");
    if (size > rows) {
        throw FormatError("a dictionary is larger than its column");
    }
    Column dictionary(size);
    for (std::uint64_t& entry : dictionary) {
        entry = body.varint("dictionary entry");
    }
    unpack_integers(body.rest(), rows, values);
    for (std::uint64_t& value : values) {
        if (value >= size) {
            throw FormatError("an index is outside its dictionary");
        }
        value = dictionary[value];
    }
}

} // namespace

void encode_column(std::uint32_t number, const Column& values, std::span<const KeyColumn> keys, Bytes& payload) {
    if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
        append_column(number, encode_varying(values, keys), payload);
    } else if (!values.empty() && values.front() != 0) {
        Bytes body{static_cast<std::uint8_t>(Encoding::constant)};
        append_varint(body, values.front());
        append_column(number, body, payload);
    }
}

void encode_column(std::uint32_t number, const std::vector<std::string>& texts, Bytes& payload) {
    if (!std::ranges::all_of(texts, &std::string::empty)) {
        Bytes body{static_cast<std::uint8_t>(Encoding::text)};
        pack_texts(texts, body);
        append_column(number, body, payload);
    }
}

ColumnReader::ColumnReader(ByteSpan payload, std::size_t rows, std::span<Column> storage)
    : rows_(rows), storage_(storage), entries_(storage.size()) {
    for (ByteReader reader(payload); !reader.empty();) {
        const std::uint64_t number = reader.varint("column number");
        const ByteSpan body = reader.take(reader.varint("column size"), "column");
        if (number >= 1 && number <= entries_.size()) {
            entries_[number - 1].body = body;
        }
    }
}

std::optional<std::uint64_t> ColumnReader::constant(std::uint32_t number) const {
    ByteReader body(entries_.at(number - 1).body);
    if (body.empty()) {
        return 0;
    }
    return body.read<Encoding>("encoding") == Encoding::constant ? std::optional(body.varint("constant"))
                                                                 : std::nullopt;
}

const Column& ColumnReader::integers(std::uint32_t number) {
    Entry& entry = entries_.at(number - 1);
    Column& values = storage_[number - 1];
    if (std::exchange(entry.decoded, true)) {
        return values;
    }
    if (const std::optional<std::uint64_t> value = constant(number)) {
        values.assign(rows_, *value);
        return values;
    }
    ByteReader body(entry.body);
    switch (body.read<Encoding>("encoding")) {
    case Encoding::plain:
        unpack_integers(body.rest(), rows_, values);
        return values;
    case Encoding::delta:
        unpack_integers(body.rest(), rows_, values);
        for (std::uint64_t previous = 0; std::uint64_t & value : values) {
            previous = value = previous + unzigzag(value);
        }
        return values;
    case Encoding::keyed_delta: {
        const std::uint64_t key_number = body.varint("key column");
        if (key_number == 0 || key_number >= number) {
            throw FormatError("column {} has column {} as its key", number, key_number);
        }
        const Column& keys = integers(static_cast<std::uint32_t>(key_number));
        unpack_integers(body.rest(), rows_, values);
        KeyedPredictor predictor;
        for (std::size_t row = 0; row < values.size(); ++row) {
            values[row] = predictor.predict(keys[row]) + unzigzag(values[row]);
            predictor.update(keys[row], values[row]);
        }
        return values;
    }
    case Encoding::dictionary:
        decode_dictionary(body, rows_, values);
        return values;
    case Encoding::constant:
    case Encoding::text:
        break;
    }
    throw FormatError("column {} does not hold integers", number);
}

std::vector<std::string> ColumnReader::texts(std::uint32_t number) const {
    ByteReader body(entries_.at(number - 1).body);
    if (body.empty()) {
        return std::vector<std::string>(rows_);
    }
    if (body.read<Encoding>("encoding") != Encoding::text) {
        throw FormatError("column {} does not hold text", number);
    }
    return unpack_texts(body.rest(), rows_);
}

} // namespace memsample
