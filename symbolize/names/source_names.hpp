#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace memsample {

/// What is unknown is empty or 0.
struct SourceFrame {
    std::string function;
    std::string file;
    std::uint32_t line = 0;
};

struct SourceType {
    struct Member {
        std::string name;
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
        std::shared_ptr<const SourceType> type;
        bool is_array = false;
    };

    std::string name;
    std::uint64_t size = 0;
    std::vector<Member> members;
    mutable std::uint32_t id = 0; ///< in the session, once it is written
};

/// What an array is made of.
struct SourceElement {
    std::string name; ///< as the source spells it
    std::uint64_t size = 0;
    std::shared_ptr<const SourceType> layout; ///< if it has members
};

struct SourceBlock {
    std::string variable;
    SourceElement element;
    std::uint64_t header = 0; ///< bytes before the first element
    SourceFrame place;
};

struct SourceVariable {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name;
    std::string file;
    std::uint32_t line = 0;
    bool in_common_block = false;
    std::array<void*, 4> entry{};           ///< its Dwarf_Die, if it has one
    std::shared_ptr<const SourceType> type; ///< its own or its elements', if that has members
    SourceElement element;
};

struct TypedPlace {
    std::shared_ptr<const SourceType> type; ///< null if it is not known
    std::uint64_t offset = 0;
};

} // namespace memsample
