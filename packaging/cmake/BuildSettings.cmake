include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave out members on purpose.
add_library(memsample_warnings INTERFACE)
target_compile_options(memsample_warnings INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
    $<$<BOOL:${MEMSAMPLE_WERROR}>:-Werror>)
# GCC 12 sees overlapping copies in plain std::string concatenation.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(memsample_warnings INTERFACE -Wno-restrict)
else()
    # Later ones suspect any reference from a function that was given a temporary, such as a key or a job.
    target_compile_options(memsample_warnings INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-dangling-reference>)
endif()

# In a unity build GCC takes every source for a header, in which a member of a file's own type would be a mistake.
target_compile_options(memsample_warnings INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

# For the product and its tests, but not for the programs that they profile.
add_library(memsample_settings INTERFACE)
target_link_libraries(memsample_settings INTERFACE memsample_warnings)
# A fused multiply and add rounds differently, and a session must give the same report on every machine.
target_compile_options(memsample_settings INTERFACE $<$<NOT:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>>:-ffp-contract=off>)
if(MEMSAMPLE_SANITIZE)
    target_compile_options(memsample_settings INTERFACE
        -fsanitize=${MEMSAMPLE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # With sanitizers, GCC sees uninitialised members inside <regex>.
    target_compile_options(memsample_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    target_compile_definitions(memsample_settings INTERFACE _GLIBCXX_ASSERTIONS)
    target_link_options(memsample_settings INTERFACE -fsanitize=${MEMSAMPLE_SANITIZE})
endif()

# Sets `variable` to the sources in the named folders.
function(memsample_sources variable)
    list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Stops the configuration if a file in one of the named folders includes a header of a later one.
function(memsample_check_order)
    set(later ${ARGN})
    foreach(folder ${ARGN})
        list(POP_FRONT later)
        list(JOIN later "|" pattern)
        file(GLOB files LIST_DIRECTORIES false ${folder}/*)
        foreach(file ${files})
            file(STRINGS ${file} includes REGEX "^#include \"(${pattern})/[^/]*\"")
            if(includes)
                message(FATAL_ERROR "${file} may include only its own folder and earlier ones, but has: ${includes}")
            endif()
        endforeach()
    endforeach()
endfunction()

# One part of the product. Only the parts that link to it can include its headers.
function(memsample_library name)
    memsample_sources(sources ${ARGN})
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE memsample_settings)
    if(MEMSAMPLE_APART)
        # Nothing is linked in that build, and this spares it the making of machine code.
        target_compile_options(${name} PRIVATE -flto)
        target_precompile_headers(${name} PRIVATE
            <algorithm> <filesystem> <functional> <map> <mutex> <set> <boost/unordered/unordered_flat_map.hpp> <fmt/format.h>)
    endif()
endfunction()
