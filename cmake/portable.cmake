# The toolchain of the tarball, which scripts/package installs. Nothing of this machine's is used.
cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/toolchain)
set(CMAKE_C_COMPILER ${tools}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${tools}/bin/x86_64-conda-linux-gnu-g++)

set(CMAKE_PREFIX_PATH ${tools})
set(CMAKE_FIND_ROOT_PATH ${tools} ${tools}/x86_64-conda-linux-gnu/sysroot ${CMAKE_BINARY_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${tools}/lib/pkgconfig)
set(ENV{PKG_CONFIG_PATH} "")
