# The programs that tests/fleet runs. scripts/test-fleet makes this environment.
name: launchgate-fleet
channels: [conda-forge, nodefaults]
dependencies:
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd=3.4.16
  - kubernetes-helm=4.2.0
  - skopeo=1.22.0
