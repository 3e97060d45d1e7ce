#include "names/twins.hpp"

#include "names/demangle.hpp"
#include "profile/function_names.hpp"

#include <algorithm>
#include <vector>

namespace memsample {

std::string with_twins(std::string function, std::span<const std::string_view> symbols,
                       const std::function<bool(std::string_view)>& is_defined) {
    constexpr std::size_t most_examined = 64;
    constexpr std::size_t most_shown = 3;
    if (symbols.size() < 2) {
        return function;
    }
    // The instances of one template share their plain name and their lines, so none is a twin of another.
    std::vector<std::string> names{plain_name(function)};
    for (const std::string_view symbol : symbols.first(std::min(symbols.size(), most_examined))) {
        std::string name = plain_name(demangle(symbol));
        // Allocators define these as aliases.
        const bool is_allocator = name.starts_with("operator new") || name.starts_with("operator delete");
        if (!is_allocator && std::ranges::find(names, name) == names.end() &&
            (is_mangled(symbol) || is_defined(name))) {
            names.push_back(std::move(name));
        }
    }
    std::sort(names.begin() + 1, names.end());
    if (names.size() > 1 + most_shown) {
        names.resize(most_shown);
        names.emplace_back("others");
    }
    for (auto twin = names.begin() + 1; twin != names.end(); ++twin) {
        function.append(twin_mark).append(*twin).append("]");
    }
    return function;
}

} // namespace memsample
