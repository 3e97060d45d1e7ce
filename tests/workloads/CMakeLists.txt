# Programs for the tests to record, built as users build theirs, whatever the build type.
add_custom_target(workloads)
foreach(name kernels behaviours)
    add_executable(${name} ${name}.cpp)
    target_compile_options(${name} PRIVATE -O2 -g2 -fomit-frame-pointer)
    target_link_libraries(${name} PRIVATE memsample_warnings Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads UNITY_BUILD OFF)
    add_dependencies(workloads ${name})
endforeach()
