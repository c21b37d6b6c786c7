launchgate_library(client
  SOURCES client.cc grpc_transport.cc local_transport.cc prepared.cc
  LINKS launchgate::admission launchgate::rpc)
target_include_directories(launchgate_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

launchgate_library(place SOURCES place.cc LINKS launchgate::client launchgate::module)

add_subdirectory(cli)
