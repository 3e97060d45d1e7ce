memsample_library(memsample_core support model trace store join analysis calls report compare export)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_compile_options(memsample_core PRIVATE -mpopcnt)
endif()
target_link_libraries(memsample_core
    PUBLIC fmt::fmt Threads::Threads
    PRIVATE PkgConfig::zstd PkgConfig::deflate PkgConfig::xxhash nlohmann_json::nlohmann_json)
target_include_directories(memsample_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
