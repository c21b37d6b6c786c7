# find_package(launchgate) gives the targets of docs/integrating.md. They are static, and need the
# versions of gRPC, Protobuf and Abseil in share/launchgate/environment.yml.
#
# With COMPONENTS check it gives only launchgate::check, the C library, which needs none of those.

include(${CMAKE_CURRENT_LIST_DIR}/launchgateCheckTargets.cmake)
set(launchgate_check_FOUND TRUE)
get_filename_component(launchgate_PROTO_DIR ${CMAKE_CURRENT_LIST_DIR}/../../../share/launchgate/proto
                       ABSOLUTE)
if("${launchgate_FIND_COMPONENTS}" STREQUAL "check")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Protobuf CONFIG)
find_dependency(gRPC CONFIG)
find_dependency(OpenSSL)
# Only launchgate::site and launchgate::kubernetes need it.
find_package(yaml-cpp CONFIG QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/launchgateTargets.cmake)
