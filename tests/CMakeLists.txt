find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_subdirectory(workloads)
add_subdirectory(fuzz)

memsample_sources(support_sources support)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC memsample_core memsample_protocol memsample_settings)
target_compile_definitions(test_support PRIVATE
    MEMSAMPLE_BINARY_DIR="${PROJECT_BINARY_DIR}" MEMSAMPLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(memsample_tests name)
    cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "FOLDERS;LIBRARIES")
    memsample_sources(sources ${tests_FOLDERS})
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE test_support GTest::gmock GTest::gtest_main ${tests_LIBRARIES})
    # Tests are most of the build, and gain nothing from optimisation.
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    set(seconds 240)
    if(CMAKE_CROSSCOMPILING_EMULATOR)
        set(seconds 900)
    endif()
    set(properties TIMEOUT ${seconds} ENVIRONMENT RC_PARAMS=seed=1 LABELS ${name})
    # A recorder of the whole machine would also have another test's processes to name, and could miss its own short ones.
    set(of_whole_machine Machine.*:AsRoot.*)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -${of_whole_machine}
        PROPERTIES ${properties})
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER ${of_whole_machine}
        PROPERTIES ${properties} RUN_SERIAL ON)
endfunction()

set(unit_folders core symbolize collector)
if(TARGET memsample_translate)
    list(APPEND unit_folders agent)
endif()
memsample_tests(unit_tests FOLDERS ${unit_folders}
    LIBRARIES memsample_collector $<TARGET_NAME_IF_EXISTS:memsample_translate> rapidcheck nlohmann_json::nlohmann_json)
# These need only the core, so that the ThreadSanitizer preset builds little.
memsample_tests(scan_tests FOLDERS scan LIBRARIES nlohmann_json::nlohmann_json)
memsample_tests(end_to_end_tests FOLDERS end_to_end LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(end_to_end_tests memsample memsample-demo workloads unit_tests)
add_dependencies(unit_tests workloads)
if(TARGET memsample_gui)
    memsample_tests(gui_tests FOLDERS gui LIBRARIES memsample_gui Qt6::Test)
    set_target_properties(gui_tests PROPERTIES UNITY_BUILD ON)
    add_dependencies(gui_tests memsample memsample-gui)
endif()

memsample_sources(benchmark_sources benchmarks)
add_executable(memsample-bench ${benchmark_sources})
target_link_libraries(memsample-bench PRIVATE test_support nlohmann_json::nlohmann_json)
add_dependencies(memsample-bench memsample workloads)
if(TARGET memsample_gui)
    add_executable(memsample-gui-bench benchmarks/gui/gui_bench.cpp benchmarks/measure.cpp)
    target_link_libraries(memsample-gui-bench PRIVATE test_support memsample_gui nlohmann_json::nlohmann_json)
    add_dependencies(memsample-bench memsample-gui-bench)
endif()
