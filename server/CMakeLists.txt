launchgate_program(launchgated
  SOURCES flags.cc main.cc metrics.cc node_labels.cc rpc_server.cc service.cc socket_claim.cc
  LINKS launchgate::admission launchgate::rpc gRPC::grpc++_reflection prometheus-cpp::pull
        CLI11::CLI11 absl::log_initialize absl::log_globals)
add_dependencies(launchgated launchgate-worker)
