memsample_library(memsample_collector perf os x86 convert sources recorder import doctor overhead)
target_compile_definitions(memsample_collector PUBLIC MEMSAMPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memsample_collector 
    PUBLIC memsample_core memsample_symbolize
    PRIVATE Zydis::Zydis Pfm::Pfm PkgConfig::hwloc PkgConfig::zstd)

memsample_sources(cli_sources cli)
add_executable(memsample ${cli_sources})
target_link_libraries(memsample PRIVATE memsample_collector memsample_settings)
install(TARGETS memsample)
