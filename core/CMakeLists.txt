# Each room may include only itself and those before it. docs/architecture.md says what they hold.
set(rooms support model stats store store/join codec locality profile scan
    analysis/phases analysis/reuse analysis/heap analysis/layout analysis/calls analysis advice report compare export)
memsample_check_order(${rooms})
memsample_library(memsample_core ${rooms})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_compile_options(memsample_core PRIVATE -mpopcnt)
endif()
target_link_libraries(memsample_core
    PUBLIC fmt::fmt Boost::headers Threads::Threads
    PRIVATE TBB::tbb PkgConfig::zstd PkgConfig::deflate PkgConfig::xxhash nlohmann_json::nlohmann_json)
target_include_directories(memsample_core SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

# ThreadSanitizer can't see the library's own synchronisation, and would take its inline parts for races. So the one file
# that uses it is left uninstrumented, and tells the sanitizer what the library promises.
set_source_files_properties(support/parallel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(MEMSAMPLE_SANITIZE MATCHES "thread")
    set_source_files_properties(support/parallel.cpp PROPERTIES
        COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS MEMSAMPLE_THREAD_SANITIZER)
endif()
