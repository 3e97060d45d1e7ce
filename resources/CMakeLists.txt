# Built as a user would build it for profiling, whatever the build type.
add_executable(memsample-demo demo/demo.cpp)
target_compile_options(memsample-demo PRIVATE -O2 -g2)
target_link_libraries(memsample-demo PRIVATE memsample_warnings)

foreach(name memsample.h memsample.f90)
    configure_file(include/${name} ${PROJECT_BINARY_DIR}/include/${name} COPYONLY)
    install(FILES include/${name} TYPE INCLUDE)
endforeach()
