#pragma once

/* What detours.cpp and detour_gates.S agree on. */

#define DETOUR_COUNT 1024
#define DETOUR_BYTES 32
#define DETOUR_STUB_BYTES 16
