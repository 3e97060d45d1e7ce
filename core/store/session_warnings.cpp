// The part of Session that tells what its files lack.

#include "store/session.hpp"
#include "support/text.hpp"

namespace memsample {
namespace {

void add_warnings_of(const std::vector<SessionPart>& parts, std::vector<std::string>& warnings) {
    constexpr std::size_t most_explained = 8;
    std::size_t flawed = 0;
    std::vector<std::string> others;
    for (const SessionPart& part : parts) {
        if (part.warning.empty()) {
            continue;
        }
        if (++flawed <= most_explained) {
            warnings.push_back(fmt::format("{}: {}", part.name, part.warning));
        } else {
            others.push_back(part.name);
        }
    }
    if (!others.empty()) {
        warnings.push_back(fmt::format("More files are not whole: {}.", join(others, ", ")));
    }
}

bool ends_with_trailer(const ChunkReader& reader) try {
    reader.read_payload({.offset = reader.file_size() - std::min<std::uint64_t>(reader.file_size(), trailer_size),
                         .kind = ChunkKind::trailer,
                         .payload_size = trailer_size - chunk_header_size});
    return true;
} catch (const FormatError&) {
    return false;
}

} // namespace

void Session::note_damage(const StoredChunk& chunk) const {
    const std::lock_guard lock(damage_mutex_);
    damaged_.try_emplace({chunk.file, chunk.offset}, chunk);
}

bool Session::is_damaged(const StoredChunk& chunk) const {
    const std::lock_guard lock(damage_mutex_);
    return damaged_.contains({chunk.file, chunk.offset});
}

void Session::check_chunks(const Job& job) const {
    if (!reader_) {
        return;
    }
    for (const ChunkEntry& chunk : reader_->chunks()) {
        job.step(chunk.offset, reader_->file_size());
        try {
            if (is_read_on_demand(chunk.kind)) {
                reader_->read_payload(chunk);
            }
        } catch (const FormatError&) {
            note_damage({chunk});
        }
    }
}

std::vector<std::string> Session::warnings() const {
    const std::lock_guard lock(damage_mutex_);
    return reader_ ? warnings_of_one_file() : warnings_of_parts();
}

std::vector<std::string> Session::warnings_of_one_file() const {
    std::vector<std::string> warnings;
    if (reader_->cut() != CutReason::none) {
        warnings.push_back(fmt::format("The recording was cut short, because {}; the program ran on.",
                                       reader_->cut() == CutReason::size_limit
                                           ? "the file reached --max-size"
                                           : "the disk was full or could not be written"));
    } else if (!tables_.ending) {
        warnings.emplace_back("The file is incomplete: it is truncated, or its recorder was killed or still runs. "
                              "Every intact chunk is used.");
    } else if (reader_->skipped_bytes() == 0 && !ends_with_trailer(*reader_)) {
        warnings.emplace_back("The file is incomplete: it is truncated before the end of its index.");
    }
    if (reader_->skipped_bytes() > 0) {
        warnings.push_back(fmt::format("At least {} of the file are damaged or truncated, and were skipped.",
                                       format_size(reader_->skipped_bytes())));
    }
    std::uint64_t samples = 0;
    bool names = false;
    for (const auto& [place, chunk] : damaged_) {
        samples += holds_samples(chunk.kind) ? chunk.rows : 0;
        names = names || !holds_samples(chunk.kind);
    }
    if (!damaged_.empty()) {
        warnings.push_back(fmt::format("The file is damaged: {} of its chunks were skipped, with {} samples{}.",
                                       damaged_.size(), format_count(samples),
                                       names ? " and some names or allocations" : ""));
    }
    return warnings;
}

std::vector<std::string> Session::warnings_of_parts() const {
    // A part's own warning has what was found when it was opened. --keep may have removed its file since.
    std::map<std::size_t, std::uint64_t> unread_rows;
    for (const auto& [place, chunk] : damaged_) {
        unread_rows[files_[chunk.file].part] += chunk.rows;
    }
    std::vector<SessionPart> parts = tables_.parts;
    for (const auto& [part, rows] : unread_rows) {
        parts[part].add_warning(fmt::format("{} rows are damaged or gone, and were skipped.", format_count(rows)));
    }
    std::vector<std::string> warnings;
    add_warnings_of(parts, warnings);
    return warnings;
}

} // namespace memsample
