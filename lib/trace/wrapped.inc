// The functions that the tracer wraps, by the names that libcuda exports. Define WRAP, then include
// this file.
//
//   WRAP(name, how many arguments it has, since, hook)
//
// since   For NAME_v2, the first CUDA version for which cuGetProcAddress("NAME") returns NAME_v2.
//         Otherwise 0, even for NAME_ptsz, which has the same signature as NAME.

WRAP(cuGetProcAddress, 4, 0, GetProcAddress<>)
WRAP(cuGetProcAddress_v2, 5, 12000, GetProcAddress<CUdriverProcAddressQueryResult*>)
WRAP(cuInit, 1, 0, Init)

WRAP(cuModuleLoad, 2, 0, LoadFile<>)
WRAP(cuModuleLoadData, 2, 0, LoadData<>)
WRAP(cuModuleLoadDataEx, 5, 0, LoadData<unsigned, void*, void*>)
WRAP(cuModuleLoadFatBinary, 2, 0, LoadData<>)
WRAP(cuModuleUnload, 1, 0, Unload)
WRAP(cuModuleGetFunction, 3, 0, GetByName<false>)
WRAP(cuLibraryLoadData, 8, 0, LoadData<void*, void*, unsigned, void*, void*, unsigned>)
WRAP(cuLibraryLoadFromFile, 8, 0, LoadFile<void*, void*, unsigned, void*, void*, unsigned>)
WRAP(cuLibraryUnload, 1, 0, Unload)
WRAP(cuLibraryGetKernel, 3, 0, GetByName<true>)
WRAP(cuLibraryGetModule, 2, 0, GetInContext)
WRAP(cuKernelGetFunction, 2, 0, GetInContext)

WRAP(cuFuncSetAttribute, 3, 0, SetFunctionAttribute)
WRAP(cuKernelSetAttribute, 4, 0, SetKernelAttribute)

WRAP(cuLaunchKernel, 11, 0, Launch<void**>)
WRAP(cuLaunchKernel_ptsz, 11, 0, Launch<void**>)
WRAP(cuLaunchCooperativeKernel, 10, 0, Launch<>)
WRAP(cuLaunchCooperativeKernel_ptsz, 10, 0, Launch<>)
WRAP(cuLaunchKernelEx, 4, 0, LaunchEx)
WRAP(cuLaunchKernelEx_ptsz, 4, 0, LaunchEx)

WRAP(cuGraphAddKernelNode, 5, 0, AddNode<CUDA_KERNEL_NODE_PARAMS_v1>)
WRAP(cuGraphAddKernelNode_v2, 5, 12000, AddNode<CUDA_KERNEL_NODE_PARAMS_v2>)
WRAP(cuGraphAddNode, 5, 0, AddNode<CUgraphNodeParams>)
WRAP(cuGraphAddNode_v2, 6, 12030, AddNodeWithEdges)
WRAP(cuGraphKernelNodeSetParams, 2, 0, SetNode<CUDA_KERNEL_NODE_PARAMS_v1>)
WRAP(cuGraphKernelNodeSetParams_v2, 2, 12000, SetNode<CUDA_KERNEL_NODE_PARAMS_v2>)
WRAP(cuGraphNodeSetParams, 2, 0, SetNode<CUgraphNodeParams>)
WRAP(cuGraphExecKernelNodeSetParams, 3, 0, SetExecutableNode<CUDA_KERNEL_NODE_PARAMS_v1>)
WRAP(cuGraphExecKernelNodeSetParams_v2, 3, 12000, SetExecutableNode<CUDA_KERNEL_NODE_PARAMS_v2>)
WRAP(cuGraphExecNodeSetParams, 3, 0, SetExecutableNode<CUgraphNodeParams>)
WRAP(cuGraphKernelNodeSetAttribute, 3, 0, SetNodeAttribute)
WRAP(cuGraphInstantiateWithFlags, 3, 0, Instantiate<void*, void*, uint64_t>)
WRAP(cuGraphInstantiateWithParams, 3, 0, Instantiate<void*, void*, void*>)
WRAP(cuGraphInstantiateWithParams_ptsz, 3, 0, Instantiate<void*, void*, void*>)
WRAP(cuGraphLaunch, 2, 0, LaunchGraph)
WRAP(cuGraphLaunch_ptsz, 2, 0, LaunchGraph)
