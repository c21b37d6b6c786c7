# What scripts/generate-python runs. Later releases of these two write a check of the run-time
# library's version into the code, which would refuse Protobuf 5 and grpcio 1.62.
name: launchgate-python-generator
channels: [conda-forge, nodefaults]
dependencies:
  - libprotobuf=4.25.3
  - libgrpc=1.62.2
