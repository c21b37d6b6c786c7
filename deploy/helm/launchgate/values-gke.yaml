# For GKE Standard with GKE's own driver and device plugin. The daemon's container is privileged.
runtimeClassName: ""
gpuAccess:
  mode: host

# GKE's label has the GPU's model as its value, which a nodeSelector would have to name.
# The default toleration already covers GKE's taint.
nodeSelector:
  nvidia.com/gpu.present: null
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: cloud.google.com/gke-accelerator, operator: Exists}

# GKE has no Node Feature Discovery. Turn this on once you have installed it.
nfd:
  enabled: false
