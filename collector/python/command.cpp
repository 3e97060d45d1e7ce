#include "python/command.hpp"

#include "os/child.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace memsample::python {

bool seems_to_run_python(const std::vector<std::string>& command) {
    if (std::ranges::any_of(command, [](const std::string& word) {
            return base_name(word).starts_with("python") || word.ends_with(".py");
        })) {
        return true;
    }
    constexpr std::size_t longest_first_line = 256;
    const File program = command.empty() ? File() : File::try_open(find_program(command.front()));
    const Bytes start = program ? program.read_at(0, longest_first_line) : Bytes();
    const std::string_view line = as_text(start).substr(0, as_text(start).find('\n'));
    return line.starts_with("#!") && line.find("python") != std::string_view::npos;
}

} // namespace memsample::python
