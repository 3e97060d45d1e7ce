#pragma once

#include "support/error.hpp"
#include "support/units.hpp"

#include <functional>
#include <span>
#include <vector>

namespace memsample {

/// A mistake on the command line.
class UsageError : public Error {
public:
    using Error::Error;
};

/// Thrown once --help has been answered.
struct HelpShown : std::exception {};

using Arguments = std::span<char*>;

/// One command's options, and its help text.
class Options {
public:
    Options(std::string usage, std::string purpose, std::string examples)
        : usage_(std::move(usage)), purpose_(std::move(purpose)), examples_(std::move(examples)) {}

    /// `letter` may be 0. With an empty `value_name` the option takes no value.
    /// An Error from `apply` becomes a UsageError that names the option.
    void add(char letter, std::string name, std::string value_name, std::string help,
             std::function<void(const std::string&)> apply);
    void add_flag(char letter, std::string name, std::string help, bool& flag);
    /// Starts a section of the help text.
    void heading(std::string text) { next_heading_ = std::move(text); }

    /// Applies the options and returns the other arguments. `arguments[0]` is the command's name.
    /// With `stop_at_operand`, all from the first other argument on is returned untouched.
    std::vector<std::string> parse(Arguments arguments, bool stop_at_operand = false);

private:
    struct Option {
        char letter;
        std::string name;
        std::string value_name;
        std::string help;
        std::function<void(const std::string&)> apply;
        std::string heading;
    };

    void print_help() const;

    std::string usage_;
    std::string purpose_;
    std::string examples_;
    std::string next_heading_ = "Options";
    std::vector<Option> options_;
};

} // namespace memsample
