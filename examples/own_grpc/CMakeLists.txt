# A program on the system's own gRPC and Protobuf, with stubs of its own and the C library.
cmake_minimum_required(VERSION 3.18)
project(launchgate_own_grpc LANGUAGES CXX)

find_package(launchgate 0.1 REQUIRED COMPONENTS check)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

file(GLOB protos ${launchgate_PROTO_DIR}/launchgate/v1/*.proto)
set(stubs launchgate/v1/service.grpc.pb.cc)
foreach(proto IN LISTS protos)
  get_filename_component(name ${proto} NAME_WE)
  list(APPEND stubs launchgate/v1/${name}.pb.cc)
endforeach()
add_custom_command(OUTPUT ${stubs} DEPENDS ${protos} VERBATIM
  COMMAND ${PROTOC} -I ${launchgate_PROTO_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${protos})

add_executable(gate gate.cc ${stubs})
target_compile_features(gate PRIVATE cxx_std_17)
# Ahead of the package's include folder, which has headers of these names for its own Protobuf.
target_include_directories(gate BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gate PRIVATE launchgate::check PkgConfig::GRPC)
