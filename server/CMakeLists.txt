launchgate_library(transport SOURCES transport/*.cc
  LINKS launchgate::base absl::flat_hash_map gRPC::grpc OpenSSL::SSL)

launchgate_program(launchgated SOURCES *.cc
  # Nothing calls into the services' descriptors, and reflection needs them.
  LINKS launchgate::admission launchgate::transport $<LINK_LIBRARY:WHOLE_ARCHIVE,launchgate::rpc>
        gRPC::grpc++_reflection prometheus-cpp::pull
        CLI11::CLI11 absl::log_initialize absl::log_globals)
add_dependencies(launchgated launchgate-worker)
