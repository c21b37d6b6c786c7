# For the GPU Operator with cdi.nriPluginEnabled. Install in the operator's namespace, or in one
# that its toolkit has in NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES.
runtimeClassName: ""
gpuAccess:
  mode: nri
