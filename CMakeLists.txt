cmake_minimum_required(VERSION 3.28)
project(launchgate VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Tells a scheduler whether a CUDA kernel will launch")

option(LAUNCHGATE_TESTS "Build the tests and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(LAUNCHGATE_UNITY "Compile each target as one unit; OFF is quicker after a small edit" ON)
set(LAUNCHGATE_SANITIZE "" CACHE STRING "address (with undefined), thread, or fuzzer (clang only)")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(server)
add_subdirectory(client)
if(LAUNCHGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
