version: v2
lint:
  use: [STANDARD]
  # Its names are gRPC's.
  ignore: [grpc]
breaking:
  # FILE also guards the JSON and text names that stored profiles use.
  use: [FILE]
  # Spoken only between a program and its own workers.
  ignore: [launchgate/worker]
