#pragma once

// The agent includes this too, so it must need no library.

namespace memsample {

/// Of the machine that this build runs on. Sessions and imported files may come from any other.
#ifdef __x86_64__
inline constexpr bool is_x86_64 = true;
#else
inline constexpr bool is_x86_64 = false;
#endif

#ifdef __aarch64__
inline constexpr bool is_arm64 = true;
#else
inline constexpr bool is_arm64 = false;
#endif

} // namespace memsample
