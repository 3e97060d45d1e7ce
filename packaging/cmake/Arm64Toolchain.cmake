# Cross-compiles for Arm64 against the unpacked Debian packages in the folder that MEMSAMPLE_ARM64_ROOT names in the
# environment, and runs the results under qemu-user. packaging/check-arm64 makes that folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(MEMSAMPLE_ARM64_ROOT $ENV{MEMSAMPLE_ARM64_ROOT} CACHE PATH "Unpacked Debian packages for Arm64")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MEMSAMPLE_ARM64_ROOT)
set(CMAKE_SYSROOT ${MEMSAMPLE_ARM64_ROOT})
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# qemu's option -L would also redirect the program's own opening of / and /tmp, so the loader is run instead.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 ${CMAKE_SYSROOT}/lib/ld-linux-aarch64.so.1
    --library-path ${CMAKE_SYSROOT}/lib/aarch64-linux-gnu:${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
