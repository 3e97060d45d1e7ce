# What the recorder and the agent share.
memsample_library(memsample_protocol protocol agreement)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    return()
endif()

# The translator again, as ordinary code that tests can link.
memsample_library(memsample_translate translate)
target_link_libraries(memsample_translate PRIVATE Zydis::Zydis)
set_target_properties(memsample_translate PROPERTIES EXCLUDE_FROM_ALL ON)

# Each folder may include only those before it here.
memsample_check_order(protocol base heap translate tracer heap_only entry change)
memsample_check_order(protocol agreement mpi mpi_alone mpi_agree)

# The agent runs inside other programs: no C++ runtime, no sanitizers, and no vector registers, which are the program's.
enable_language(ASM)
function(memsample_agent_part name type)
    cmake_parse_arguments(PARSE_ARGV 2 part "" "" "FOLDERS;SOURCES")
    memsample_sources(sources ${part_FOLDERS})
    add_library(${name} ${type} ${sources} ${part_SOURCES})
    if(CMAKE_UNITY_BUILD_BATCH_SIZE GREATER 0)
        # It is small, and its code should not depend on which files share a batch.
        set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
    endif()
    # Of the core, it may use only the page size.
    target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR}/core)
    target_compile_options(${name} PRIVATE
        $<$<COMPILE_LANGUAGE:CXX>:-O2 -mno-sse -mno-mmx -ftls-model=initial-exec -fno-exceptions -fno-rtti -fno-stack-protector
        -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS> -fcf-protection=none)
    target_link_libraries(${name} PRIVATE memsample_warnings ${CMAKE_DL_LIBS})
    target_link_options(${name} PRIVATE LINKER:-z,now,-z,initfirst,-z,defs,--as-needed)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER})
endfunction()

memsample_agent_part(memsample_agent_base OBJECT FOLDERS protocol base SOURCES base/support.S)
memsample_agent_part(memsample_agent_common OBJECT FOLDERS heap entry SOURCES heap/detour_gates.S entry/system_call_gate.S)
memsample_agent_part(memsample-heap MODULE FOLDERS heap_only)
memsample_agent_part(memsample-agent MODULE FOLDERS translate tracer SOURCES tracer/gates.S)
memsample_agent_part(memsample-try MODULE FOLDERS change SOURCES heap/block_set.cpp heap/frame_rule.cpp heap/library.cpp
    heap/stack_bounds.cpp heap_only/clock_guard.cpp heap_only/without_tracer.cpp)
target_link_libraries(memsample-heap PRIVATE memsample_agent_base memsample_agent_common)
target_link_libraries(memsample-agent PRIVATE memsample_agent_base memsample_agent_common Zydis::Zydis)
target_link_libraries(memsample-try PRIVATE memsample_agent_base)

# These know the ABIs of Open MPI and MPICH, so they build with neither and work with both.
function(memsample_mpi_part name)
    memsample_sources(sources mpi ${ARGN})
    add_library(${name} MODULE ${sources})
    target_include_directories(${name} PRIVATE .)
    target_compile_options(${name} PRIVATE -O2 -fno-exceptions -fno-threadsafe-statics -fno-math-errno -ftls-model=initial-exec
        -U_GLIBCXX_ASSERTIONS)
    target_link_libraries(${name} PRIVATE memsample_warnings ${CMAKE_DL_LIBS})
    target_link_options(${name} PRIVATE LINKER:-z,now,--as-needed)
    set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER})
endfunction()
memsample_mpi_part(memsample-mpi mpi_alone)
memsample_mpi_part(memsample-agree agreement mpi_agree)

add_dependencies(memsample-agent memsample-heap memsample-mpi memsample-agree memsample-try)

install(TARGETS memsample-agent memsample-heap memsample-mpi memsample-agree memsample-try DESTINATION ${MEMSAMPLE_AGENT_FOLDER})
