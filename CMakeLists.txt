cmake_minimum_required(VERSION 3.22)
file(STRINGS include/weir/version.h version REGEX "^#define WEIR_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(weir VERSION ${version} LANGUAGES C
        DESCRIPTION "An RDMA message transport that shows its work")

option(WEIR_WERROR "Treat warnings as errors" OFF)
option(WEIR_COVERAGE "Count the lines that tests run" OFF)
option(WEIR_TESTS "Build the tests" ON)
option(WEIR_BENCH "Build the benchmarks, which need LTTng-UST and Open MPI" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/library.cmake)
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Once installed, find dependencies where the build did" ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.72)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Three floors, each standing on the one before.
add_subdirectory(src)
add_subdirectory(sim)
add_subdirectory(tools)
add_subdirectory(examples)
add_subdirectory(labs)
add_subdirectory(packaging)

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(WEIR_BENCH)
  add_subdirectory(bench)
endif()
