#include "recorder/file_series.hpp"

#include "store/format.hpp"
#include "support/text.hpp"

#include <fmt/chrono.h>

#include <regex>

namespace memsample {
namespace {

bool names_folder(const std::filesystem::path& output) {
    std::error_code ignored;
    return !output.has_filename() || std::filesystem::is_directory(output, ignored);
}

} // namespace

FileSeries::FileSeries(const std::filesystem::path& output, const std::string& stem)
    : folder_(output.empty()             ? "."
              : names_folder(output)     ? output
              : output.has_parent_path() ? output.parent_path()
                                         : ".",
              true),
      stem_(names_folder(output)                      ? stem
            : output.extension() == session_extension ? output.stem().string()
                                                      : output.filename().string()) {}

File FileSeries::create_next(std::filesystem::path& path) {
    for (;; ++start_) {
        const std::string name =
            fmt::format("{}.{:%Y%m%dT%H%M%SZ}-{:06}{}", stem_, fmt::gmtime(start_), created_ + 1, session_extension);
        if (File file = folder_.create_new(name)) {
            ++created_;
            path = (folder_.path() / name).lexically_normal();
            return file;
        }
    }
}

void FileSeries::keep_newest(std::size_t count) const {
    static const std::regex ending(R"(\.(\d{8}T\d{6}Z)-(\d{6,10})\.msample)");
    const std::filesystem::path here = fmt::format("/proc/self/fd/{}", folder_.descriptor());
    std::vector<std::tuple<std::string, std::uint64_t, std::string>> finished;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(here, error), end; !error && entry != end; entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (std::cmatch parts; name.starts_with(stem_) && std::regex_match(&name[stem_.size()], parts, ending) &&
                               !is_being_written(File::try_open(entry->path()))) {
            finished.emplace_back(parts.str(1), to_number(parts.str(2)).value_or(0), name);
        }
    }
    std::ranges::sort(finished);
    for (const auto& [start, number, name] :
         std::span(finished).first(finished.size() - std::min(finished.size(), count))) {
        folder_.remove(name);
    }
}

} // namespace memsample
