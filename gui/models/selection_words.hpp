#pragma once

#include "scan/selection.hpp"

namespace memsample {

/// An object that was picked by its id goes by its label.
std::string selected_object_name(const Profile& profile, const Selection& selection);

/// One condition of a selection.
struct SelectionPart {
    std::string text;
    Selection without; ///< the selection less this condition
};

std::vector<SelectionPart> parts_of(const Profile& profile, const Selection& selection);

} // namespace memsample
