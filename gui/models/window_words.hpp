#pragma once

#include "profile/object_map.hpp"

#include <QString>

#include <string_view>

namespace memsample {

/// A note or a finding, with the options of the command line put as the window has them.
QString in_window_words(std::string_view text);

/// For an axis, where a label would lose its variable to its type or its folder.
std::string brief_name(const DataObject& object);

/// Like `Column walk`, for a finding's kind.
QString finding_title(std::string_view kind);

} // namespace memsample
