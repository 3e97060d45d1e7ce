#pragma once

#include "convert/converter.hpp"
#include "tracing/chain_trimmer.hpp"
#include "tracing/rank_listener.hpp"
#include "tracing/segment_reader.hpp"

namespace memsample {

/// Checks the agents' notes of the heap, of MPI and of memsample.h, and hands them to the converter.
class NoteReader {
public:
    NoteReader(SessionWriter& writer, Converter& converter) : writer_(writer), converter_(converter) {}

    /// False if it makes no sense.
    bool read(const ReadPiece& piece);
    /// Before it is read: the addresses that it may give other regions.
    Extent addresses_changed_by(const ReadPiece& piece) const;
    /// Some process has mapped code, so an address may mean something new.
    void forget_chains() { ++code_mappings_; }
    /// For --agree.
    void set_rank_listener(RankListener& listener) { rank_listener_ = &listener; }

private:
    void allocate(LiveProcess& process, const ReadPiece& piece, const agent::Note& note, ByteSpan chain);
    void remap(LiveProcess& process, const ReadPiece& piece, const agent::Note& note, ByteSpan chain);
    bool add_message(const ReadPiece& piece, ByteSpan body);
    bool add_agreement_event(std::uint64_t time, ByteSpan body);
    bool add_python_line(ByteSpan body);
    Id chain_of(LiveProcess& process, std::span<std::uint64_t> words, bool is_large);
    void mark_phase(std::uint64_t time, std::string name);

    SessionWriter& writer_;
    Converter& converter_;
    RankListener* rank_listener_ = nullptr;
    ChainTrimmer trimmer_;
    BoundedMap<3, Id> chains_{100'000};
    BoundedMap<1, python::Place> python_lines_{100'000}; ///< by the agent's key
    std::uint64_t code_mappings_ = 0;
    std::uint64_t phase_marks_ = 0;
    std::string phase_;
};

} // namespace memsample
