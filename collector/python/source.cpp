#include "python/source.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace memsample::python {
namespace {

Author author_of(const std::string& name, const std::string& file) {
    const auto matches = [&](const char* glob) { return ::fnmatch(glob, file.c_str(), 0) == 0; };
    if (matches("*/site-packages/*") || matches("*/dist-packages/*") || matches("<__array_function__ *")) {
        return Author::package;
    }
    if (matches("<frozen *") || matches("*/lib/python3.[0-9][0-9]/*") || matches("*/lib64/python3.[0-9][0-9]/*") ||
        matches("*/python3[0-9][0-9].zip/*")) {
        return Author::standard_library;
    }
    // An installed command, such as bin/mypy, is a few lines that call into its package.
    const std::filesystem::path path(file);
    if (name == "<module>" && path.parent_path().filename() == "bin" && !path.has_extension()) {
        return Author::package;
    }
    // `<string>` is the text of -c, but also what dataclasses and namedtuple write.
    return file.starts_with('<') ? Author::generated : Author::user;
}

} // namespace

Function::Function(std::string own_name, std::string own_file)
    : name(std::move(own_name)), file(std::move(own_file)), author(author_of(name, file)) {}

Stack own_frames(Stack stack) {
    Author closest = Author::standard_library;
    for (const Place& place : stack) {
        closest = std::min(closest, place.function->author);
    }
    std::erase_if(stack, [&](const Place& place) { return place.function->author != closest; });
    return stack;
}

std::string to_utf8(ByteSpan code_points, unsigned width) {
    std::u32string text;
    for (; code_points.size() >= width; code_points = code_points.subspan(width)) {
        char32_t point = 0;
        std::memcpy(&point, code_points.data(), width);
        // Python keeps a path's undecodable bytes as surrogates, which UTF-8 has no form for.
        const bool is_character = point < 0xd800 || (point >= 0xe000 && point <= 0x10ffff);
        text += is_character ? point : U'\ufffd';
    }
    return std::filesystem::path(text).string();
}

} // namespace memsample::python
