#pragma once

#include "tracing/access_sink.hpp"

namespace memsample {

/// Puts off the search for the sites of accesses, and then does it in the order of their code.
///
/// A new site has its whole function decoded. Samples of a large program come from more functions than can be kept
/// decoded, so in their own order nearly every site would decode its function again.
class SiteBatch {
public:
    explicit SiteBatch(Converter& converter) : converter_(converter) {}

    /// The result is filled in by the next `resolve`, at the latest. The operands must last until then.
    std::shared_ptr<const Converter::CodeSpot> ask(const Touches& touches, const Touch& touch, Id called_from);
    /// Whether a site that is yet to be found lies in this code.
    bool has_code_in(std::uint32_t pid, Extent code) const;
    /// Leaves the rest unknown once `hurry` is asked for.
    void resolve(const std::stop_token& hurry);

private:
    struct Key {
        std::uint32_t pid = 0;
        std::uint64_t pc = 0;
        std::uint32_t operand = 0;
        std::uint32_t size = 0;
        Id called_from = 0;

        bool operator<(const Key& other) const {
            return std::tie(pid, pc, operand, size, called_from) <
                   std::tie(other.pid, other.pc, other.operand, other.size, other.called_from);
        }
    };
    struct Wanted {
        std::vector<Operand>* operands;
        std::uint64_t time;
        std::shared_ptr<Converter::CodeSpot> spot;
    };

    bool is_in_binary(std::uint32_t pid, std::uint64_t pc) const;

    Converter& converter_;
    std::map<Key, Wanted> wanted_;
};

} // namespace memsample
