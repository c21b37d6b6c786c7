// The symbols that libcuda has gained since CUDA 11.0, by the release that brought them. The forms
// with _ptsz or _ptds came with the plain symbol.
//
// The releases are those of cudaTypedefs.h in CUDA 13.5, where a call's second typedef is the
// symbol with _v2, and so on. The libcuda of drivers 575, 590 and 595 exports exactly these, apart
// from four calls that came one release later than the header says. The table follows the drivers.

{111, "cuArrayGetSparseProperties cuDeviceGetTexture1DLinearMaxWidth cuEventRecordWithFlags "
      "cuGraphAddEventRecordNode cuGraphAddEventWaitNode cuGraphEventRecordNodeGetEvent "
      "cuGraphEventRecordNodeSetEvent cuGraphEventWaitNodeGetEvent cuGraphEventWaitNodeSetEvent "
      "cuGraphExecChildGraphNodeSetParams cuGraphExecEventRecordNodeSetEvent "
      "cuGraphExecEventWaitNodeSetEvent cuGraphUpload cuMemMapArrayAsync "
      "cuMipmappedArrayGetSparseProperties"},
{112, "cuArrayGetPlane cuDeviceGetDefaultMemPool cuDeviceGetMemPool cuDeviceSetMemPool "
      "cuGraphAddExternalSemaphoresSignalNode cuGraphAddExternalSemaphoresWaitNode "
      "cuGraphExecExternalSemaphoresSignalNodeSetParams "
      "cuGraphExecExternalSemaphoresWaitNodeSetParams "
      "cuGraphExternalSemaphoresSignalNodeGetParams "
      "cuGraphExternalSemaphoresSignalNodeSetParams cuGraphExternalSemaphoresWaitNodeGetParams "
      "cuGraphExternalSemaphoresWaitNodeSetParams cuMemAllocAsync cuMemAllocFromPoolAsync "
      "cuMemFreeAsync cuMemPoolCreate cuMemPoolDestroy cuMemPoolExportPointer "
      "cuMemPoolExportToShareableHandle cuMemPoolGetAccess cuMemPoolGetAttribute "
      "cuMemPoolImportFromShareableHandle cuMemPoolImportPointer cuMemPoolSetAccess "
      "cuMemPoolSetAttribute cuMemPoolTrimTo"},
{113, "cuFlushGPUDirectRDMAWrites cuGetProcAddress cuGraphDebugDotPrint "
      "cuGraphReleaseUserObject cuGraphRetainUserObject cuStreamGetCaptureInfo_v2 "
      "cuStreamUpdateCaptureDependencies cuUserObjectCreate cuUserObjectRelease "
      "cuUserObjectRetain"},
{114, "cuCtxCreate_v3 cuCtxGetExecAffinity cuDeviceGetExecAffinitySupport "
      "cuDeviceGetGraphMemAttribute cuDeviceGetUuid_v2 cuDeviceGraphMemTrim "
      "cuDeviceSetGraphMemAttribute cuGraphAddMemAllocNode cuGraphAddMemFreeNode "
      "cuGraphInstantiateWithFlags cuGraphMemAllocNodeGetParams cuGraphMemFreeNodeGetParams"},
{116, "cuArrayGetMemoryRequirements cuGraphNodeGetEnabled cuGraphNodeSetEnabled "
      "cuLaunchKernelEx cuMipmappedArrayGetMemoryRequirements"},
{117, "cuGraphAddBatchMemOpNode cuGraphBatchMemOpNodeGetParams cuGraphBatchMemOpNodeSetParams "
      "cuGraphExecBatchMemOpNodeSetParams cuMemGetHandleForAddressRange cuModuleGetLoadingMode "
      "cuOccupancyMaxActiveClusters cuOccupancyMaxPotentialClusterSize cuStreamBatchMemOp_v2 "
      "cuStreamWaitValue32_v2 cuStreamWaitValue64_v2 cuStreamWriteValue32_v2 "
      "cuStreamWriteValue64_v2"},
{120, "cuCtxGetId cuGetProcAddress_v2 cuGraphAddKernelNode_v2 cuGraphExecGetFlags "
      "cuGraphExecKernelNodeSetParams_v2 cuGraphExecUpdate_v2 cuGraphInstantiateWithParams "
      "cuGraphKernelNodeGetParams_v2 cuGraphKernelNodeSetParams_v2 cuKernelGetAttribute "
      "cuKernelGetFunction cuKernelSetAttribute cuKernelSetCacheConfig cuLibraryGetGlobal "
      "cuLibraryGetKernel cuLibraryGetManaged cuLibraryGetModule cuLibraryGetUnifiedFunction "
      "cuLibraryLoadData cuLibraryLoadFromFile cuLibraryUnload cuStreamGetId "
      "cuTensorMapEncodeIm2col cuTensorMapEncodeTiled cuTensorMapReplaceAddress"},
{121, "cuCoredumpGetAttribute cuCoredumpGetAttributeGlobal cuCoredumpSetAttribute "
      "cuCoredumpSetAttributeGlobal cuCtxSetFlags cuMulticastAddDevice cuMulticastBindAddr "
      "cuMulticastBindMem cuMulticastCreate cuMulticastGetGranularity cuMulticastUnbind"},
{122, "cuGraphAddNode cuGraphExecNodeSetParams cuGraphNodeSetParams cuMemAdvise_v2 "
      "cuMemPrefetchAsync_v2"},
{123, "cuFuncGetName cuGraphAddDependencies_v2 cuGraphAddNode_v2 cuGraphConditionalHandleCreate "
      "cuGraphGetEdges_v2 cuGraphNodeGetDependencies_v2 cuGraphNodeGetDependentNodes_v2 "
      "cuGraphRemoveDependencies_v2 cuKernelGetName cuStreamBeginCaptureToGraph "
      "cuStreamGetCaptureInfo_v3 cuStreamUpdateCaptureDependencies_v2"},
{124, "cuCtxFromGreenCtx cuCtxGetDevResource cuDevResourceGenerateDesc "
      "cuDevSmResourceSplitByCount cuDeviceGetDevResource cuDeviceRegisterAsyncNotification "
      "cuDeviceUnregisterAsyncNotification cuFuncGetParamInfo cuFuncIsLoaded cuFuncLoad "
      "cuGreenCtxCreate cuGreenCtxDestroy cuGreenCtxGetDevResource cuGreenCtxRecordEvent "
      "cuGreenCtxWaitEvent cuKernelGetParamInfo cuLibraryEnumerateKernels "
      "cuLibraryGetKernelCount cuModuleEnumerateFunctions cuModuleGetFunctionCount "
      "cuStreamGetGreenCtx"},
{125, "cuCtxCreate_v4 cuCtxRecordEvent cuCtxWaitEvent cuGreenCtxStreamCreate cuKernelGetLibrary "
      "cuStreamGetCtx_v2"},
{126, "cuMemBatchDecompressAsync"},
{128, "cuCheckpointProcessCheckpoint cuCheckpointProcessGetRestoreThreadId "
      "cuCheckpointProcessGetState cuCheckpointProcessLock cuCheckpointProcessRestore "
      "cuCheckpointProcessUnlock cuEventElapsedTime_v2 cuMemcpy3DBatchAsync cuMemcpyBatchAsync "
      "cuStreamGetDevice cuTensorMapEncodeIm2colWide"},
{129, "cuLogsCurrent cuLogsDumpToFile cuLogsDumpToMemory cuLogsRegisterCallback "
      "cuLogsUnregisterCallback"},
{130, "cuCtxGetDevice_v2 cuCtxSynchronize_v2 cuDeviceGetHostAtomicCapabilities "
      "cuDeviceGetP2PAtomicCapabilities cuGreenCtxGetId cuMemDiscardAndPrefetchBatchAsync "
      "cuMemDiscardBatchAsync cuMemGetDefaultMemPool cuMemGetMemPool cuMemPrefetchBatchAsync "
      "cuMemSetMemPool cuMemcpy3DBatchAsync_v2 cuMemcpyBatchAsync_v2"},
{131, "cuDevSmResourceSplit cuDriverGetGpuCodeIsaVersion cuGraphExecGetId cuGraphGetId "
      "cuGraphNodeGetContainingGraph cuGraphNodeGetLocalId cuGraphNodeGetToolsId "
      "cuMulticastBindAddr_v2 cuMulticastBindMem_v2 cuStreamGetDevResource"},
{132, "cuCoredumpDeregisterCompleteCallback cuCoredumpDeregisterStartCallback "
      "cuCoredumpRegisterCompleteCallback cuCoredumpRegisterStartCallback cuFuncGetParamCount "
      "cuGraphNodeGetParams cuKernelGetParamCount cuLaunchHostFunc_v2 "
      "cuMemcpy3DWithAttributesAsync cuMemcpyWithAttributesAsync cuStreamBeginCaptureToCig "
      "cuStreamEndCaptureToCig"},
{133, "cuLogicalEndpointAddDevice cuLogicalEndpointBindAddr cuLogicalEndpointBindMem "
      "cuLogicalEndpointCreate cuLogicalEndpointDestroy cuLogicalEndpointExport "
      "cuLogicalEndpointGetLimits cuLogicalEndpointIdRelease cuLogicalEndpointIdReserve "
      "cuLogicalEndpointImport cuLogicalEndpointQuery cuLogicalEndpointUnbind "
      "cuStreamBeginRecaptureToGraph"},
{134, "cuCheckpointOperationComplete cuDeviceGetCliqueCount cuDeviceGetCliqueInfo "
      "cuDeviceGetFabricClusterUuid cuGraphAddNode_v3 cuGraphNodeSetParams_v2 "
      "cuMemGetLocationInfo"},
{135, "cuFabricCpyBatchAsync cuTensorMapSetAllocationClass"},
