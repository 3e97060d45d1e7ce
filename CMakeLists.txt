cmake_minimum_required(VERSION 3.25)

# The changelog's first heading is the one place that has the version.
file(STRINGS CHANGELOG.md version_heading REGEX "^## " LIMIT_COUNT 1)
if(NOT version_heading MATCHES "^## ([0-9]+\\.[0-9]+\\.[0-9]+)")
    message(FATAL_ERROR "The first section of CHANGELOG.md must start with the version, but is: ${version_heading}")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS CHANGELOG.md)
project(memsample VERSION ${CMAKE_MATCH_1} DESCRIPTION "A sampling memory profiler for Linux" LANGUAGES C CXX)

option(MEMSAMPLE_GUI "Build memsample-gui, which needs Qt 6 and Qwt" ON)
option(MEMSAMPLE_TESTS "Build the tests and benchmarks" ON)
option(MEMSAMPLE_WERROR "Treat compiler warnings as errors" OFF)
option(MEMSAMPLE_APART "Only check that each source compiles on its own" OFF)
set(MEMSAMPLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/packaging/cmake)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
include(BuildSettings)
include(Dependencies)

add_subdirectory(core)
add_subdirectory(symbolize)
add_subdirectory(collector)
add_subdirectory(resources)

if(MEMSAMPLE_GUI)
    find_package(Qt6 6.4 QUIET COMPONENTS Widgets Svg Concurrent PrintSupport Test)
    if(Qt6_FOUND)
        include(Qwt)
    endif()
    if(TARGET Qwt::Qwt)
        add_subdirectory(gui)
    else()
        message(WARNING "memsample-gui is left out, for lack of Qt 6.4 or Qwt; see docs/development.md")
    endif()
endif()

add_subdirectory(packaging)

if(MEMSAMPLE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
