#pragma once

namespace memsample::agent {

/// Tells the recorder that the decoder's libraries are not the program's, unless it needs them too.
void note_own_libraries();

} // namespace memsample::agent
