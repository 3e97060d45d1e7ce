#pragma once

#include "scan/stream_choice.hpp"

namespace memsample {

/// A share, with what it is a share of.
struct MeasuredShare {
    Share share;
    StreamChoice streams;
};

} // namespace memsample
