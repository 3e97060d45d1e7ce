#pragma once

#include "support/bytes.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"

#include <gtest/gtest.h>

namespace memsample::test {

/// The machine code of some text for the GNU assembler.
inline Bytes assemble(const std::string& text) {
    const TempDir folder;
    write_file(folder / "a.s", text + "\n");
    const Result result = run({"sh", "-c", "as a.s -o a.o && objcopy -O binary -j .text a.o a.bin"}, {folder.path()});
    EXPECT_EQ(result.err, "");
    const std::string bytes = read_file(folder / "a.bin");
    return {bytes.begin(), bytes.end()};
}

} // namespace memsample::test
