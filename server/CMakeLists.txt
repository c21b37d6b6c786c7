launchgate_library(transport
  SOURCES transport/connection.cc transport/event_engine.cc transport/tls.cc
          transport/upload_budget.cc transport/upload_gate.cc
  LINKS launchgate::base absl::flat_hash_map gRPC::grpc OpenSSL::SSL)

launchgate_program(launchgated
  SOURCES flags.cc main.cc metrics.cc node_labels.cc rpc_server.cc service.cc socket_lock.cc
          watch_streams.cc
  # Nothing calls into the services' descriptors, and reflection needs them.
  LINKS launchgate::admission launchgate::transport $<LINK_LIBRARY:WHOLE_ARCHIVE,launchgate::rpc>
        gRPC::grpc++_reflection prometheus-cpp::pull
        CLI11::CLI11 absl::log_initialize absl::log_globals)
add_dependencies(launchgated launchgate-worker)
