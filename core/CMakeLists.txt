memsample_library(memsample_core support model store analysis report)
target_link_libraries(memsample_core
    PUBLIC fmt::fmt Threads::Threads
    PRIVATE PkgConfig::zstd PkgConfig::xxhash nlohmann_json::nlohmann_json)
