#pragma once

#include "scan/cell_map.hpp"
#include "scan/scan.hpp"

namespace memsample {

struct TypedAccess {
    Id type = 0; ///< 0 if it is not known
    std::uint64_t offset = 0;
};

bool is_struct(const Tables& tables, Id type);

/// How the addresses of one site in one object become offsets in a type.
struct TypeRule {
    Range addresses{0, 0}; ///< for which it holds
    TypedAccess fixed;     ///< The offset counts only where `element_bytes` is 0.
    std::uint64_t first_element = 0;
    std::uint64_t element_bytes = 0;

    TypedAccess at(std::uint64_t address) const {
        return {fixed.type, element_bytes != 0 ? (address - first_element) % element_bytes : fixed.offset};
    }
};

/// Tells what a sample accesses: by its variable's type, by its instruction's pointer, or by what other
/// instructions and its allocation have shown of its block.
class SampleTyper {
public:
    SampleTyper(const Profile& profile, const StreamChoice& streams, const Job& job);

    const Tables& tables() const { return profile_.tables(); }
    TypeRule rule_for(Id site, Id region, Id object, std::uint64_t address) const;
    /// If not, a site's rule is the same for all addresses there, and gives them one offset.
    bool may_type_by_address(Id region, Id object) const;

private:
    const Profile& profile_;
    std::vector<Id> voted_types_;     ///< by region
    std::vector<Id> allocated_types_; ///< likewise
};

/// Finds the fields of many rows, and remembers what it has worked out. Each thread needs its own.
class FieldFinder {
public:
    explicit FieldFinder(const SampleTyper& typer) : typer_(typer) {}

    /// The offset is as field_at gives it. The batch needs its objects.
    TypedAccess field_of(const Batch& batch, std::size_t row) {
        const auto site = static_cast<Id>(batch[Field::site][row]);
        const auto region = static_cast<Id>(batch[Field::region][row]);
        const auto object = static_cast<Id>(batch.objects[row]);
        const std::uint64_t address = batch[Field::address][row];
        TypeRule& rule = rules_[{site, region, object}];
        if (!rule.addresses.contains(address)) {
            rule = typer_.rule_for(site, region, object, address);
        }
        return rule.fixed.type != 0 ? field_around(rule.at(address)) : TypedAccess{};
    }

private:
    struct KnownField {
        TypedAccess access;
        std::uint64_t offset = 0;
    };

    TypedAccess field_around(TypedAccess access);

    const SampleTyper& typer_;
    CellMap<3, TypeRule> rules_;
    std::vector<KnownField> recent_fields_;
};

} // namespace memsample
