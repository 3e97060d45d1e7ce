#include "cli/options.hpp"

#include "report/writers.hpp"

#include <getopt.h>

#include <algorithm>
#include <iostream>

namespace memsample {

void Options::add(char letter, std::string name, std::string value_name, std::string help,
                  std::function<void(const std::string&)> apply) {
    options_.push_back({letter, std::move(name), std::move(value_name), std::move(help), std::move(apply),
                        std::exchange(next_heading_, "")});
}

void Options::add_flag(char letter, std::string name, std::string help, bool& flag) {
    add(letter, std::move(name), "", std::move(help), [&flag](const std::string&) { flag = true; });
}

void Options::print_help() const {
    const Terminal page{100};
    std::cout << "Usage: memsample " << usage_ << "\n\n";
    write_paragraph(std::cout, "", purpose_, page);
    for (const Option& option : options_) {
        std::cout << (option.heading.empty() ? "" : "\n" + option.heading + ":\n");
        const std::string letter =
            option.letter != 0 ? fmt::format("-{}{}", option.letter, option.name.empty() ? "" : ",") : "";
        const std::string name = option.name.empty() ? "" : "--" + option.name;
        write_paragraph(std::cout, fmt::format("  {:3} {:24} ", letter, name + " " + option.value_name), option.help,
                        page);
    }
    std::cout << "\nExamples:\n" << examples_;
}

std::vector<std::string> Options::parse(Arguments arguments, bool stop_at_operand) {
    add('h', "help", "", "Show this text.", [this](const std::string&) {
        print_help();
        throw HelpShown();
    });
    constexpr int first_long_code = 256;
    constexpr int operand_code = 1;
    std::string letters = stop_at_operand ? "+:" : "-:";
    std::vector<option> names;
    for (int code = first_long_code; const Option& entry : options_) {
        letters += entry.letter != 0 ? entry.letter + std::string(entry.value_name.empty() ? "" : ":") : "";
        if (!entry.name.empty()) {
            names.push_back(
                {entry.name.c_str(), entry.value_name.empty() ? no_argument : required_argument, nullptr, code});
        }
        ++code;
    }
    names.push_back({});

    std::vector<std::string> operands;
    while (true) {
        const auto at = static_cast<std::size_t>(optind);
        const int code =
            ::getopt_long(static_cast<int>(arguments.size()), arguments.data(), letters.c_str(), names.data(), nullptr);
        if (code == -1) {
            break;
        }
        const std::string_view word(arguments[at]);
        const std::string_view spelling = word.substr(0, word.find('='));
        const auto entry = code >= first_long_code ? options_.begin() + (code - first_long_code)
                                                   : std::ranges::find(options_, code, &Option::letter);
        if (code == operand_code) {
            operands.emplace_back(word);
        } else if (code == ':') {
            throw UsageError("{} needs a value", spelling);
        } else if (entry == options_.end() || (code >= first_long_code && spelling != "--" + entry->name)) {
            // Abbreviations would stop working as options are added.
            throw UsageError("unknown option {}", word);
        } else {
            try {
                entry->apply(entry->value_name.empty() ? "" : optarg);
            } catch (const Error& error) {
                throw UsageError("{}: {}",
                                 code >= first_long_code ? "--" + entry->name : std::string{'-', entry->letter},
                                 error.what());
            }
        }
    }
    operands.insert(operands.end(), arguments.begin() + optind, arguments.end());
    return operands;
}

} // namespace memsample
