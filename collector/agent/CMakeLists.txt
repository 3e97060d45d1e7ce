# What the recorder and the agent share.
memsample_library(memsample_protocol protocol)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    return()
endif()

# The translator again, as ordinary code that tests can link.
memsample_library(memsample_translate translate)
target_link_libraries(memsample_translate PRIVATE Zydis::Zydis)
set_target_properties(memsample_translate PROPERTIES EXCLUDE_FROM_ALL ON)

# The agent runs inside other programs: no C++ runtime, no sanitizers, and no vector registers, which are the program's.
enable_language(ASM)
memsample_sources(agent_sources protocol translate runtime heap)
add_library(memsample-agent MODULE ${agent_sources} runtime/gates.S)
if(CMAKE_UNITY_BUILD_BATCH_SIZE GREATER 0)
    # It is small, and its code should not depend on which files share a batch.
    set_target_properties(memsample-agent PROPERTIES UNITY_BUILD OFF)
endif()
target_include_directories(memsample-agent PRIVATE .)
target_compile_options(memsample-agent PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-O2 -mno-sse -mno-mmx -ftls-model=initial-exec -fno-exceptions -fno-rtti -fno-stack-protector -U_FORTIFY_SOURCE
    -U_GLIBCXX_ASSERTIONS> -fcf-protection=none)
target_link_libraries(memsample-agent PRIVATE Zydis::Zydis memsample_warnings ${CMAKE_DL_LIBS})
target_link_options(memsample-agent PRIVATE LINKER:-z,now,-z,initfirst,-z,defs,--as-needed)
set_target_properties(memsample-agent PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER})

add_library(memsample-new MODULE new/new_hooks.cpp)
target_compile_options(memsample-new PRIVATE -O2 -fno-exceptions)
target_link_libraries(memsample-new PRIVATE memsample_warnings ${CMAKE_DL_LIBS})
target_link_options(memsample-new PRIVATE LINKER:-z,now,--as-needed)
set_target_properties(memsample-new PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER})

# It knows the ABIs of Open MPI and MPICH, so it builds with neither and works with both.
memsample_sources(mpi_sources mpi)
add_library(memsample-mpi MODULE ${mpi_sources})
target_include_directories(memsample-mpi PRIVATE .)
target_compile_options(memsample-mpi PRIVATE -O2 -fno-exceptions -fno-threadsafe-statics -ftls-model=initial-exec -U_GLIBCXX_ASSERTIONS)
target_link_libraries(memsample-mpi PRIVATE memsample_warnings ${CMAKE_DL_LIBS})
target_link_options(memsample-mpi PRIVATE LINKER:-z,now,--as-needed)
set_target_properties(memsample-mpi PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MEMSAMPLE_AGENT_FOLDER})

add_dependencies(memsample-agent memsample-new memsample-mpi)

install(TARGETS memsample-agent memsample-new memsample-mpi DESTINATION ${MEMSAMPLE_AGENT_FOLDER})
