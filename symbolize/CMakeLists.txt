memsample_library(memsample_symbolize elf names)
target_include_directories(memsample_symbolize PRIVATE ${DEBUGINFOD_INCLUDE_DIR})
target_link_libraries(memsample_symbolize
    PUBLIC memsample_core
    PRIVATE PkgConfig::libdw PkgConfig::deflate PkgConfig::zstd PkgConfig::lzma Iberty::Iberty Zydis::Zydis ${CMAKE_DL_LIBS})
