# What the recorder and the agent share.
memsample_library(memsample_protocol protocol agreement)
# Of the core, the agent may use only the page size and the architecture.
target_include_directories(memsample_protocol PUBLIC ${PROJECT_SOURCE_DIR}/core)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(machine x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(machine aarch64)
else()
    return()
endif()

# Each folder may include only those before it here.
memsample_check_order(protocol base heap translate tracer heap_only entry change)
memsample_check_order(protocol agreement mpi mpi_alone mpi_agree)

# The libraries must load under any glibc from 2.28 on, whichever they are built with. glibc 2.34 moved the functions of
# libdl and libpthread into libc, under a new version. Linking to these stand-ins asks for the old files, which still
# exist, and for no version.
function(memsample_stand_in name version)
    add_library(memsample_${name} SHARED stand_ins/lib${name}.c)
    set_target_properties(memsample_${name} PROPERTIES NO_SONAME ON EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(memsample_${name} PRIVATE -fno-builtin)
    target_link_options(memsample_${name} PRIVATE LINKER:-soname,lib${name}.so.${version})
endfunction()
memsample_stand_in(dl 2)
memsample_stand_in(pthread 0)

function(memsample_link_stand_in target name)
    add_dependencies(${target} memsample_${name})
    target_link_options(${target} PRIVATE LINKER:--push-state,--no-as-needed,$<TARGET_FILE:memsample_${name}>,--pop-state)
endfunction()

# What all that is loaded into a program shares. It has no C++ runtime and no sanitizers.
add_custom_target(memsample-agents)
function(memsample_preloaded name type)
    cmake_parse_arguments(PARSE_ARGV 2 part "" "" "FOLDERS;SOURCES")
    memsample_sources(sources ${part_FOLDERS})
    add_library(${name} ${type} ${sources} ${part_SOURCES})
    target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR}/core)
    target_compile_options(${name} PRIVATE
        $<$<COMPILE_LANGUAGE:CXX>:-O2 -ftls-model=initial-exec -fno-exceptions -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS>)
    target_link_libraries(${name} PRIVATE memsample_warnings)
    target_link_options(${name} PRIVATE -static-libgcc LINKER:-z,now,-z,defs,--as-needed,--exclude-libs,ALL)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER}
        INSTALL_RPATH "")
    if(type STREQUAL MODULE)
        add_dependencies(memsample-agents ${name})
        install(TARGETS ${name} DESTINATION ${MEMSAMPLE_AGENT_FOLDER})
    endif()
endfunction()

enable_language(ASM)
function(memsample_agent_part name)
    memsample_preloaded(${name} ${ARGN})
    if(CMAKE_UNITY_BUILD_BATCH_SIZE GREATER 0)
        # It is small, and its code should not depend on which files share a batch.
        set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
    endif()
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti -fno-stack-protector>)
    if(machine STREQUAL x86_64)
        # While the tracer runs, the vector registers are the program's.
        target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-mno-sse -mno-mmx> -fcf-protection=none)
    endif()
    target_link_options(${name} PRIVATE LINKER:-z,initfirst)
endfunction()

# These know the ABIs of Open MPI and MPICH, so they build with neither and work with both.
function(memsample_mpi_part name)
    memsample_preloaded(${name} MODULE FOLDERS mpi ${ARGN})
    target_compile_options(${name} PRIVATE -fno-threadsafe-statics -fno-math-errno)
    memsample_link_stand_in(${name} dl)
endfunction()

memsample_agent_part(memsample_agent_base OBJECT FOLDERS protocol base SOURCES ${machine}/support.S)
memsample_agent_part(memsample_agent_common OBJECT FOLDERS heap entry
    SOURCES ${machine}/detour_gates.S ${machine}/system_call_gate.S)
memsample_agent_part(memsample-heap MODULE FOLDERS heap_only ${machine})
target_link_libraries(memsample-heap PRIVATE memsample_agent_base memsample_agent_common)
memsample_mpi_part(memsample-mpi mpi_alone)

if(NOT machine STREQUAL x86_64)
    return()
endif()

memsample_agent_part(memsample-agent MODULE FOLDERS translate tracer SOURCES tracer/gates.S)
target_link_libraries(memsample-agent PRIVATE memsample_agent_base memsample_agent_common Zydis::Zydis)
# A libpthread that came later would replace the handler of ticks with its own.
memsample_link_stand_in(memsample-agent pthread)

memsample_agent_part(memsample-try MODULE FOLDERS change x86_64
    SOURCES heap/block_set.cpp heap/frame_rule.cpp heap/stack_bounds.cpp heap_only/without_tracer.cpp)
target_link_libraries(memsample-try PRIVATE memsample_agent_base)
memsample_link_stand_in(memsample-try pthread)

memsample_mpi_part(memsample-agree agreement mpi_agree)

# The translator again, as ordinary code that tests can link.
memsample_library(memsample_translate translate)
target_link_libraries(memsample_translate PRIVATE Zydis::Zydis)
set_target_properties(memsample_translate PROPERTIES EXCLUDE_FROM_ALL ON)
