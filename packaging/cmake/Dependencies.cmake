find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(TBB 2021 REQUIRED)
# Only its headers, for the flat hash map.
find_package(Boost 1.81 REQUIRED CONFIG)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
# Only its header: the library is loaded when DEBUGINFOD_URLS asks for it.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)

# For libraries that Debian ships with no usable package file.
function(memsample_import name header library)
    find_path(${name}_INCLUDE_DIR NAMES ${header} REQUIRED)
    find_library(${name}_LIBRARY ${library} REQUIRED)
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES
        IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# Decoding x86 is plain computation, and importing needs it on any architecture.
memsample_import(Zydis Zydis/Zydis.h Zydis)
memsample_import(Pfm perfmon/pfmlib.h pfm)
# Only its demangler for Rust is linked in, whose licence allows that in any program.
# Fedora and RHEL have its header in no folder of its own.
memsample_import(Iberty "libiberty/demangle.h;demangle.h" iberty)
