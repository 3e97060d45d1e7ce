memsample_library(memsample_core support model trace store join analysis calls report)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_compile_options(memsample_core PRIVATE -mpopcnt)
endif()
target_link_libraries(memsample_core
    PUBLIC fmt::fmt Threads::Threads
    PRIVATE PkgConfig::zstd PkgConfig::xxhash nlohmann_json::nlohmann_json)
