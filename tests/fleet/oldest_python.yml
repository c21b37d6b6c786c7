# The oldest Protobuf that conda-forge has with a grpcio, for the Python package's tests. The
# toolchain has the newest.
name: launchgate-oldest-python
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - protobuf=5.27.5
  - grpcio=1.65.5
  - pip
  - setuptools=78.1.1
  - pytest=9.1.1
