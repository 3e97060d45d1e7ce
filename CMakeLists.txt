cmake_minimum_required(VERSION 3.25)
project(memsample VERSION 0.1.0 DESCRIPTION "A sampling memory profiler for Linux" LANGUAGES C CXX)

option(MEMSAMPLE_GUI "Build memsample-gui, which needs Qt 6 and Qwt" ON)
option(MEMSAMPLE_TESTS "Build the tests and benchmarks" ON)
option(MEMSAMPLE_WERROR "Treat compiler warnings as errors" OFF)
set(MEMSAMPLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/packaging/cmake)
include(BuildSettings)
include(Dependencies)

add_subdirectory(core)
add_subdirectory(symbolize)
add_subdirectory(collector)
add_subdirectory(resources)

if(MEMSAMPLE_GUI)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg Concurrent PrintSupport Test)
    include(Qwt)
    add_subdirectory(gui)
endif()

if(MEMSAMPLE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
