# Programs for the tests to record, built as users build theirs, whatever the build type.
add_custom_target(workloads)
function(memsample_workload target)
    target_compile_options(${target} PRIVATE -O2 -g2 -fomit-frame-pointer)
    target_link_libraries(${target} PRIVATE memsample_warnings Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads)
    add_dependencies(workloads ${target})
endfunction()

foreach(name kernels behaviours reuse server)
    add_executable(${name} ${name}.cpp)
    memsample_workload(${name})
endforeach()

if(TARGET memsample-agent)
    add_executable(exact traced/exact.cpp)
    add_executable(long_runs traced/long_runs.cpp)
    add_executable(choices traced/choices.cpp)
    add_executable(scenarios traced/scenarios.cpp traced/signal_scenarios.cpp traced/process_scenarios.cpp
        traced/code_scenarios.cpp traced/patch_scenarios.cpp traced/stack_scenarios.cpp traced/limit_scenarios.cpp)
    add_executable(sandboxed traced/sandboxed.cpp)
    foreach(number 1 2)
        add_library(plugin${number} MODULE traced/plugin.c)
        target_compile_definitions(plugin${number} PRIVATE PLUGIN_NUMBER=${number})
    endforeach()
    foreach(name exact long_runs choices scenarios sandboxed plugin1 plugin2)
        memsample_workload(${name})
    endforeach()
endif()

foreach(name spin edited grid)
    add_executable(${name} ${name}.c)
    memsample_workload(${name})
endforeach()

add_executable(blocks heap/blocks.c)
add_executable(structs heap/structs.cpp)
target_include_directories(blocks PRIVATE ${PROJECT_SOURCE_DIR}/resources/include)
memsample_workload(blocks)
memsample_workload(structs)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
    add_executable(stencil stencil.c)
    target_link_libraries(stencil PRIVATE MPI::MPI_C)
    memsample_workload(stencil)
endif()
