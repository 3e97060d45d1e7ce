#pragma once

#include <QString>

#include <string_view>

namespace memsample {

/// A note or a finding, with the options of the command line put as the window has them.
QString in_window_words(std::string_view text);

/// Like `Column walk`, for a finding's kind.
QString finding_title(std::string_view kind);

} // namespace memsample
