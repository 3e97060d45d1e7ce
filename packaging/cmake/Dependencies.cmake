find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
# Only its header: the library is loaded when DEBUGINFOD_URLS asks for it.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h REQUIRED)

# Decoding is plain computation, so it builds and is tested on every architecture.
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
add_library(Zydis::Zydis UNKNOWN IMPORTED)
set_target_properties(Zydis::Zydis PROPERTIES
    IMPORTED_LOCATION ${ZYDIS_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ZYDIS_INCLUDE_DIR})
