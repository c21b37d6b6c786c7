# For the GPU Operator's DRA stack, on Kubernetes 1.34 or later. The namespace needs the label
# resource.kubernetes.io/admin-access=true.
runtimeClassName: ""
gpuAccess:
  mode: dra
