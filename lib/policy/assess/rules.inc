// The rule table: one row for each violation code, in the order of verdict.proto. A code with no
// row, or a row out of order, does not compile. Define RULE, then include this file.
//
//   RULE(code, stage, driver error, scope,
//        occupancy, wording, summary, first mend, other mend)
//
// stage         When the driver meets the fault (rules.h). The earliest gives the verdict's
//               driver error. Where that depends on the launch, assess.cc passes another stage.
// scope         A function of scope.cc: on which GPUs the violation holds.
// occupancy     Whether the driver's occupancy calls still take a launch that breaks the rule.
// wording       A function of ../wording.h, for the message and the fix.
// summary       A function of ../summary.cc, for the summary line.
// first mend    A method of Mender (../mender.cc) that changes the launch to what the kernel or the
//               contract asks for. Those of all findings are tried before any other mend.
// other mend    One that cuts the launch down until it fits. Either may be None.

// Loading the module, and finding the kernel.
RULE(NOT_A_MODULE, kLoad, "CUDA_ERROR_INVALID_IMAGE", AnyGpu,
     kRefuses, LoadFailure, Name, None, None)
RULE(MODULE_COMPILE, kLoad, "CUDA_ERROR_INVALID_PTX", AnyGpuIfBytesAreBad,
     kRefuses, LoadFailure, Name, None, None)
RULE(MODULE_DAMAGED, kLoad, "CUDA_ERROR_INVALID_IMAGE", AnyGpuIfBytesAreBad,
     kRefuses, LoadFailure, Name, None, None)
RULE(NO_IMAGE, kLoad, "CUDA_ERROR_NO_BINARY_FOR_GPU", ThisGpu,
     kRefuses, LoadFailure, Name, None, None)
RULE(PTX_VERSION, kLoad, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", ThisGpu,
     kRefuses, PtxVersion, PtxVersion, None, None)
RULE(DRIVER_VERSION, kLoad, "CUDA_ERROR_INVALID_IMAGE", ThisGpu,
     kRefuses, DriverVersion, DriverVersion, None, None)
RULE(KERNEL_NOT_FOUND, kLookup, "CUDA_ERROR_NOT_FOUND", AnyGpuIfOneImage,
     kRefuses, KernelNotFound, Name, None, None)
RULE(GLOBAL_MEMORY, kLoad, "CUDA_ERROR_OUT_OF_MEMORY", NowIfMemoryIsTaken,
     kRefuses, GlobalMemory, Over, None, None)

// The grid, the block and their memory.
RULE(GRID_DIM, kGrid, "CUDA_ERROR_INVALID_VALUE", AnyGpuPastGridLimit,
     kAnswers, GridAxis, OverOnAxis, None, FitGridAxis)
RULE(BLOCK_DIM, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpuPastBlockLimit,
     kRefuses, BlockAxis, OverOnAxis, None, FitBlockAxis)
RULE(THREADS_DEVICE, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpuPastThreadLimit,
     kRefuses, DeviceThreads, Threads, None, ShrinkBlock)
RULE(THREADS_REGISTERS, kRegisters, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", ThisGpu,
     kRefuses, Registers, Threads, None, ShrinkBlock)
RULE(THREADS_LAUNCH_BOUNDS, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpuIfOneImage,
     kRefuses, LaunchBounds, Threads, None, ShrinkBlock)
RULE(REQUIRED_BLOCK, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpuIfOneImage,
     kRefuses, RequiredBlock, RequiredOnAxis, UseRequiredBlock, None)
RULE(SHARED_MEMORY_LIMIT, kSharedMemory, "CUDA_ERROR_INVALID_VALUE", ThisGpu,
     kRefuses, SharedLimit, SharedMemory, LowerSharedLimit, ShrinkSharedBytes)
RULE(SHARED_MEMORY_NEEDS_OPT_IN, kSharedMemory, "CUDA_ERROR_INVALID_VALUE", AnyGpuIfOneImage,
     kRefuses, SharedOptIn, SharedMemory, OptIn, None)
RULE(SHARED_MEMORY_CARVEOUT, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpu,
     kRefuses, Carveout, Carveout, DropCarveout, None)
RULE(LOCAL_MEMORY_PER_THREAD, kArguments, "CUDA_ERROR_INVALID_VALUE", AnyGpuIfOneCubin,
     kRefuses, LocalPerThread, Over, None, None)
RULE(LOCAL_MEMORY_RESERVATION, kReservation, "CUDA_ERROR_OUT_OF_MEMORY", NowIfMemoryIsTaken,
     kRefuses, LocalReservation, Over, None, None)

// Clusters.
RULE(CLUSTER_UNSUPPORTED, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", ThisGpu,
     kRefuses, NoClusters, Name, None, DropCluster)
RULE(CLUSTER_DIM, kClusterAxis, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuIfClusterIsGiven,
     kRefuses, ClusterAxis, Name, None, FitClusterAxis)
RULE(CLUSTER_REQUIRED_SHAPE, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuIfOneImage,
     kRefuses, RequiredCluster, RequiredOnAxis, UseRequiredCluster, None)
RULE(CLUSTER_MISSING, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuIfOneImage,
     kRefuses, ClusterMissing, Name, None, AddCluster)
RULE(CLUSTER_SIZE, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuPastKnownClusterSize,
     kRefuses, ClusterSize, Over, AllowNonPortable, ShrinkCluster)
RULE(CLUSTER_RANK, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuIfOneImage,
     kRefuses, ClusterRank, Over, None, ShrinkCluster)
RULE(CLUSTER_GRID, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", AnyGpuIfOneImage,
     kAnswers, ClusterGrid, MultipleOf, None, RoundUpGrid)
RULE(CLUSTER_RESIDENCY, kCluster, "CUDA_ERROR_INVALID_CLUSTER_SIZE", ThisGpu,
     kAnswers, ClusterResidency, Name, None, ShrinkClusterByOne)

// What the device has, and what fits on it at once.
RULE(COOPERATIVE_UNSUPPORTED, kCooperative, "CUDA_ERROR_NOT_SUPPORTED", ThisGpu,
     kAnswers, NoCooperativeLaunch, CooperativeLaunch, None, None)
RULE(COOPERATIVE_RESIDENCY, kCooperative, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", ThisGpu,
     kAnswers, CooperativeResidency, CooperativeResidency, DropCarveoutIfThatHelps, ShrinkGrid)
RULE(NO_RESIDENT_BLOCK, kRegisters, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", ThisGpu,
     kAnswers, NoResidentBlock, Name, None, None)
RULE(COMPUTE_PROHIBITED, kContext, "CUDA_ERROR_DEVICE_UNAVAILABLE", ThisGpu,
     kAnswers, ComputeProhibited, Name, None, None)

// The caller's own demands, which the driver does not enforce.
RULE(COMPUTE_CAPABILITY, kCaller, "", ThisGpu,
     kAnswers, ComputeCapability, SmVersion, None, None)
RULE(TENSOR_CORES, kCaller, "", ThisGpu,
     kAnswers, TensorCores, Name, None, None)
RULE(TENSOR_MEMORY, kCaller, "", ThisGpu,
     kAnswers, TensorMemory, Over, None, None)
RULE(CONTRACT_BLOCK, kCaller, "", AnyGpuIfBlockIsGiven,
     kAnswers, ContractBlock, RequiredOnAxis, UseContractBlock, None)
RULE(CONTRACT_MAX_BLOCK, kCaller, "", AnyGpuIfBlockIsGiven,
     kAnswers, ContractMaxBlock, OverOnAxis, None, FitBlockAxis)
RULE(CONTRACT_RANK, kCaller, "", AnyGpuIfBlockIsGiven,
     kAnswers, ContractRank, Over, None, FlattenToRank)
RULE(CONTRACT_SHARED_BYTES, kCaller, "", AnyGpu,
     kAnswers, ContractSharedBytes, Required, GrowSharedBytes, ShrinkSharedBytes)
RULE(CONTRACT_SHARED_ALIGNMENT, kCaller, "", AnyGpu,
     kAnswers, ContractAlignment, MultipleOf, AlignSharedBytes, None)
RULE(CONTRACT_CLUSTER, kCaller, "", AnyGpuIfClusterIsGiven,
     kAnswers, ContractCluster, RequiredOnAxis, UseContractCluster, None)
RULE(CONTRACT_COOPERATIVE, kCaller, "", AnyGpu,
     kAnswers, ContractCooperative, Name, MakeCooperative, None)
RULE(CONTRACT_COORDINATES, kCaller, "", AnyGpuIfBlockIsGiven,
     kAnswers, ContractCoordinates, OverOnAxis, None, FitCoordinates)
RULE(CONTRACT_OCCUPANCY, kCaller, "", ThisGpu,
     kAnswers, ContractOccupancy, Required, DropCarveoutIfThatHelps, None)
RULE(CONTRACT_SPILLS, kCaller, "", ThisGpu,
     kAnswers, ContractSpills, Over, None, None)

// The limit that the launcher set on dynamic shared memory.
RULE(SHARED_MEMORY_ATTRIBUTE, kSharedMemory, "CUDA_ERROR_INVALID_VALUE", AnyGpu,
     kRefuses, SharedAttribute, SharedMemory, RaiseSharedLimit, None)

// The caller's thresholds on what a thread uses.
RULE(CONTRACT_REGISTERS, kCaller, "", ThisGpu,
     kAnswers, ContractRegisters, Over, None, None)
RULE(CONTRACT_LOCAL_BYTES, kCaller, "", ThisGpu,
     kAnswers, ContractLocalBytes, Over, None, None)
