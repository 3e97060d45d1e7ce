#include "tracing/trace_filter.hpp"

#include "names/module_names.hpp"
#include "os/libraries.hpp"
#include "profile/code_map.hpp"
#include "support/near_names.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <deque>

namespace memsample {
namespace {

void unite(std::vector<Extent>& ranges) {
    std::ranges::sort(ranges, {}, &Extent::begin);
    std::vector<Extent> united;
    for (const Extent& range : ranges) {
        if (!united.empty() && range.begin <= united.back().end) {
            united.back().end = std::max(united.back().end, range.end);
        } else if (range.begin < range.end) {
            united.push_back(range);
        }
    }
    ranges = std::move(united);
}

RangesByFile intersect(const RangesByFile& left, RangesByFile& right) {
    RangesByFile both;
    for (const auto& [path, ranges] : left) {
        const std::vector<Extent>& others = right[path];
        for (const Extent& range : ranges) {
            for (auto other = std::ranges::upper_bound(others, range.begin, {}, &Extent::end);
                 other != others.end() && other->begin < range.end; ++other) {
                both[path].push_back({std::max(range.begin, other->begin), std::min(range.end, other->end)});
            }
        }
    }
    return both;
}

/// Fortran has no case, and its compilers put an underscore after a name.
bool is_named(const std::string& glob, std::string_view name, bool is_fortran) {
    return name_matches(glob, name) ||
           ((is_fortran || name.ends_with('_')) &&
            name_matches(lower_case(glob), name.substr(0, name.size() - (is_fortran ? 0 : 1))));
}

/// The bytes of the chosen elements, from the variable's start.
Extent elements_of(const ObjectChoice& choice, const FoundVariable& variable) {
    if (!choice.from && !choice.to) {
        return {0, variable.size};
    }
    if (variable.element_size == 0) {
        throw Error(
            "--trace-object: {} is not an array, or its binary has no debug info (-g), so it has no elements to choose",
            choice.name);
    }
    // As each language slices: Fortran includes the last index, and others stop before it.
    const std::int64_t inclusion = variable.is_fortran ? 1 : 0;
    const auto count = static_cast<std::int64_t>(variable.size / variable.element_size);
    const std::int64_t first = choice.from.value_or(variable.first_index) - variable.first_index;
    const std::int64_t end = choice.to ? *choice.to - variable.first_index + inclusion : count;
    if (first < 0 || end > count || first >= end) {
        throw Error("--trace-object: that is not a range of {0}, all of which is {0}[{1}:{2}]", choice.name,
                    variable.first_index, variable.first_index + count - inclusion);
    }
    return {first * variable.element_size, end * variable.element_size};
}

class Resolver {
public:
    Resolver(const TraceChoice& choice, std::filesystem::path program, const SearchPaths& paths)
        : program_(std::move(program)), finder_(paths) {
        add_binary(program_);
        for (const std::filesystem::path& path : choice.more_files) {
            if (!add_binary(path)) {
                throw Error("--trace-in: {} is not a program or a library that can be read", path.string());
            }
        }
        own_binaries_ = binaries_.size();
    }

    void find_function(const std::string& glob, RangesByFile& chosen) {
        NearNames near(glob);
        std::set<std::string> found;
        search(
            [&](const std::string& path, ModuleNames& names) {
                names.for_each_function([&](const FoundFunction& function) {
                    if (!is_named(glob, function.name, function.is_fortran)) {
                        near.consider(plain_name(function.name));
                        return;
                    }
                    found.insert(function.name);
                    std::ranges::copy(function.code, std::back_inserter(chosen[path]));
                });
                return !found.empty();
            },
            [&] { return fmt::format("--trace-function: no function matches '{}'{}", glob, near.suggestion()); });
        matches.push_back(found.size() > 2 ? fmt::format("{} functions that match {}", found.size(), glob) : glob);
    }

    void find_lines(const LineRange& lines, RangesByFile& chosen) {
        LineSearch result;
        NearNames near(std::string(base_name(lines.file)));
        search(
            [&](const std::string& path, ModuleNames& names) {
                names.find_lines(lines, result, [&](std::string_view file) { near.consider(base_name(file)); });
                const bool has_code = !result.code.empty();
                std::ranges::move(std::exchange(result.code, {}), std::back_inserter(chosen[path]));
                return has_code;
            },
            [&] {
                return result.nearest_line != 0
                           ? fmt::format(
                                 "--trace-lines: {} has no code on lines {}-{}; the nearest that has is line {}",
                                 lines.file, lines.first, lines.last, result.nearest_line)
                           : fmt::format("--trace-lines: no debug info (-g) names a file '{}'{}", lines.file,
                                         near.suggestion());
            });
        matches.push_back(fmt::format("{}:{}-{}", lines.file, lines.first, lines.last));
    }

    void find_object(const ObjectChoice& object, RangesByFile& chosen) {
        NearNames near(object.name);
        std::uint64_t bytes = 0;
        search(
            [&](const std::string& path, ModuleNames& names) {
                names.for_each_variable([&](const FoundVariable& variable) {
                    if (!is_named(object.name, variable.name, variable.is_fortran)) {
                        near.consider(variable.name);
                        return;
                    }
                    if (variable.is_indirect) {
                        throw Error("--trace-object: {} is a pointer or an allocatable; only arrays that lie in the "
                                    "binary can be chosen",
                                    object.name);
                    }
                    const Extent part = elements_of(object, variable);
                    chosen[path].push_back({variable.offset + part.begin, variable.offset + part.end});
                    bytes += part.end - part.begin;
                });
                return bytes > 0;
            },
            [&] {
                return fmt::format("--trace-object: no global variable matches '{}'{}", object.name, near.suggestion());
            });
        matches.push_back(fmt::format("{} bytes of {}", format_count(bytes), object.name));
    }

    std::vector<std::string> matches;

private:
    struct Binary {
        std::string path;
        std::unique_ptr<ModuleNames> names;
    };

    bool add_binary(const std::filesystem::path& path) {
        std::error_code error;
        const std::string real = std::filesystem::canonical(path, error).string();
        const auto elf = ElfFile::open(real);
        if (elf && std::ranges::count(binaries_, real, &Binary::path) == 0) {
            ModuleFiles files{{.path = real}, elf->file()};
            describe_module(files.module, *elf);
            binaries_.push_back({real, std::make_unique<ModuleNames>(files, finder_, std::stop_token())});
        }
        return elf != nullptr;
    }

    template <class Look, class Complain> void search(Look look, Complain complain) {
        const auto look_in = [&](std::size_t first, std::size_t end) {
            bool found = false;
            for (std::size_t index = first; index < end; ++index) {
                found = look(binaries_[index].path, *binaries_[index].names) || found;
            }
            return found;
        };
        if (look_in(0, own_binaries_)) {
            return;
        }
        if (!std::exchange(has_libraries_, true)) {
            for (const std::filesystem::path& library : libraries_of(program_)) {
                add_binary(library);
            }
        }
        if (!look_in(own_binaries_, binaries_.size())) {
            throw Error("{}. {} and its libraries were searched; name a child program or a plugin with --trace-in",
                        complain(), program_.filename().string());
        }
    }

    std::filesystem::path program_;
    FileFinder finder_;
    std::deque<Binary> binaries_;
    std::size_t own_binaries_ = 0;
    bool has_libraries_ = false;
};

template <class Item, class Find>
std::optional<RangesByFile> find_all(Resolver& resolver, const std::vector<Item>& items, Find find) {
    RangesByFile chosen;
    for (const Item& item : items) {
        (resolver.*find)(item, chosen);
    }
    for (auto& [path, ranges] : chosen) {
        unite(ranges);
    }
    std::erase_if(chosen, [](const auto& entry) { return entry.second.empty(); });
    return items.empty() ? std::nullopt : std::optional(std::move(chosen));
}

} // namespace

TraceFilter resolve_choice(const TraceChoice& choice, const std::filesystem::path& program, const SearchPaths& paths) {
    // A command that isn't there is reported as such, when it fails to start.
    if (choice.text.empty() || program.empty()) {
        return {};
    }
    Resolver resolver(choice, program, paths);
    TraceFilter filter{find_all(resolver, choice.functions, &Resolver::find_function)};
    if (auto lines = find_all(resolver, choice.lines, &Resolver::find_lines)) {
        filter.code = filter.code ? intersect(*filter.code, *lines) : std::move(*lines);
        if (filter.code->empty()) {
            throw Error("--trace-function and --trace-lines have no code in common, and a trace must meet both");
        }
    }
    filter.data = find_all(resolver, choice.objects, &Resolver::find_object);
    filter.matches = std::move(resolver.matches);
    return filter;
}

} // namespace memsample
