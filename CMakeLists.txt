cmake_minimum_required(VERSION 3.25)
project(jobfit VERSION 0.1.0 LANGUAGES C CXX)

option(JOBFIT_TESTS "Build the tests and the benchmark tools" ON)
option(JOBFIT_FETCH_CUPTI "Fetch CUPTI's headers with micromamba if no toolkit has them" OFF)
option(JOBFIT_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(licences ${CMAKE_INSTALL_DOCDIR}/licenses)

find_program(CCACHE ccache)
if(CCACHE)
  # With a base, one checkout or build folder finds what another has compiled.
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()

# Before the warnings, which are for our own code.
include(cmake/grammars.cmake)

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 raises these falsely on std::optional and std::string (GCC bugs 80635 and 105329).
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(CLI11 REQUIRED)
find_package(date REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_path(XGBOOST_HEADERS xgboost/c_api.h REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(libpq REQUIRED libpq)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
# Static where there is an archive: each shared library adds to the start of every submission.
find_library(TREE_SITTER_LIBRARY NAMES libtree-sitter.a tree-sitter REQUIRED)
find_path(TREE_SITTER_HEADERS tree_sitter/api.h REQUIRED)
find_library(YAML_CPP_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_path(YAML_CPP_HEADERS yaml-cpp/yaml.h REQUIRED)

include(cmake/cupti.cmake)
include(cmake/web.cmake)
include(cmake/sanitize.cmake)
include(cmake/unity.cmake)

add_subdirectory(src)
add_subdirectory(packaging)

if(JOBFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(JOBFIT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
