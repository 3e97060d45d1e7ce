# Beside the programs' own folder, in the build tree and once installed.
set(MEMSAMPLE_AGENT_FOLDER lib/memsample)
add_subdirectory(agent)

memsample_library(memsample_collector perf os x86 python convert sources calibrate tracing represent working_set recorder
    import doctor overhead experiment)
target_compile_definitions(memsample_collector PUBLIC MEMSAMPLE_VERSION="${PROJECT_VERSION}")
target_compile_definitions(memsample_collector PRIVATE MEMSAMPLE_AGENT_FOLDER="${MEMSAMPLE_AGENT_FOLDER}")
target_link_libraries(memsample_collector
    PUBLIC memsample_core memsample_symbolize memsample_protocol
    PRIVATE Zydis::Zydis Pfm::Pfm PkgConfig::hwloc PkgConfig::zstd PkgConfig::xxhash)

memsample_sources(cli_sources cli)
add_executable(memsample ${cli_sources})
target_link_libraries(memsample PRIVATE memsample_collector memsample_settings)
if(TARGET memsample-agents)
    add_dependencies(memsample memsample-agents)
endif()
install(TARGETS memsample)
