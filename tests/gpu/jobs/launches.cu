// A CUDA C++ job that launches in every way there is. With "fail" it also makes calls that the
// driver refuses. Build it with -rdc=false -arch=native -lcuda, for compute capability 9.0 or
// later.

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define MUST(call)                                                \
  if (const int error = (call); error != 0) {                     \
    std::fprintf(stderr, "line %d: error %d\n", __LINE__, error); \
    std::exit(1);                                                 \
  }

__global__ void add(unsigned* sum) { atomicAdd(sum, 1); }

template <int kThreads>
__global__ void __launch_bounds__(kThreads) bounded(unsigned* sum) {
  atomicAdd(sum, 2);
}

__global__ void staged(unsigned* sum) {
  extern __shared__ unsigned tile[];
  tile[threadIdx.x] = 3;
  __syncthreads();
  atomicAdd(sum, tile[0]);
}

__global__ void __cluster_dims__(2) paired(unsigned* sum) { atomicAdd(sum, 4); }

__global__ void phased(unsigned* sum) {
  atomicAdd(sum, 1);
  cooperative_groups::this_grid().sync();
  atomicAdd(sum, 1);
}

constexpr char kPtx[] = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry from_text(.param .u64 sum) .reqntid 64, 1, 1 {
  .reg .b64 %a;
  ld.param.u64 %a, [sum];
  red.add.u32 [%a], 5;
  ret;
})";

unsigned* sum;
void* arguments[] = {&sum};

cudaError_t InClusters(unsigned grid, unsigned size) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{grid, 64, 0, nullptr, &cluster, 1};
  return cudaLaunchKernelEx(&config, add, sum);
}

CUresult FromText(unsigned threads) {
  CUmodule module;
  CUfunction function;
  MUST(cuModuleLoadData(&module, kPtx));
  MUST(cuModuleGetFunction(&function, module, "from_text"));
  const CUresult result =
      cuLaunchKernel(function, 2, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
  MUST(cuCtxSynchronize());
  MUST(cuModuleUnload(module));
  return result;
}

// The driver takes such a node, and refuses such a launch.
void NodeWithoutItsCluster() {
  CUmodule module;
  CUDA_KERNEL_NODE_PARAMS params{nullptr, 4, 1, 1, 32, 1, 1, 0, arguments};
  CUgraph graph;
  CUgraphNode node;
  MUST(cuModuleLoadData(
      &module,
      ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() .explicitcluster { ret; }"));
  MUST(cuModuleGetFunction(&params.func, module, "k"));
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphAddKernelNode(&node, graph, nullptr, 0, &params));
}

cudaError_t RunGraph(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  if (const cudaError_t error = cudaGraphInstantiate(&executable, graph)) return error;
  MUST(cudaGraphLaunch(executable, nullptr));
  return cudaGraphLaunch(executable, nullptr);
}

template <typename Kernel>
cudaError_t AsNode(Kernel kernel, dim3 grid, dim3 block, unsigned shared = 0,
                   bool cooperative = false, unsigned cluster = 0) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  MUST(cudaGraphCreate(&graph, 0));
  const cudaKernelNodeParams params{reinterpret_cast<void*>(kernel), grid, block, shared,
                                    arguments};
  cudaError_t error = cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);
  cudaKernelNodeAttrValue value{};
  if (error == cudaSuccess && cooperative) {
    value.cooperative = 1;
    error = cudaGraphKernelNodeSetAttribute(node, cudaKernelNodeAttributeCooperative, &value);
  }
  if (error == cudaSuccess && cluster != 0) {
    value.clusterDim = {cluster, 1, 1};
    error = cudaGraphKernelNodeSetAttribute(node, cudaKernelNodeAttributeClusterDimension, &value);
  }
  return error != cudaSuccess ? error : RunGraph(graph);
}

cudaError_t Captured(dim3 grid, dim3 block) {
  cudaStream_t stream;
  cudaGraph_t graph;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  bounded<64><<<grid, block, 0, stream>>>(sum);
  const cudaError_t error = cudaGetLastError();
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  return error != cudaSuccess ? error : ended != cudaSuccess ? ended : RunGraph(graph);
}

void Work() {
  std::thread other([] {
    for (int i = 0; i < 1000; ++i) add<<<1 + i, 32, 0, cudaStreamPerThread>>>(sum);
  });
  for (int i = 0; i < 1000; ++i) bounded<128><<<4, 128>>>(sum);
  other.join();
  add<<<dim3(1, 40000), 1>>>(sum);
  MUST(cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  staged<<<2, 64, 100000>>>(sum);
  MUST(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(phased), 8, 64, arguments));
  MUST(InClusters(8, 4));
  MUST(FromText(64));
  MUST(AsNode(add, 3, 32));
  MUST(AsNode(add, 4, 32, 0, false, 2));
  MUST(AsNode(paired, 4, 32));
  MUST(AsNode(phased, 4, 32, 0, true));
  NodeWithoutItsCluster();
  MUST(Captured(5, 64));
  MUST(cudaGetLastError());
}

void Fail() {
  const auto say = [](const char* what, int error) {
    std::printf("%s: %d\n", what, error != 0 ? error : cudaPeekAtLastError());
    cudaGetLastError();
  };
  say("grid", (add<<<dim3(1, 70000), 1>>>(sum), 0));
  say("no grid", (add<<<0, 1>>>(sum), 0));
  say("block", (add<<<1, 2048>>>(sum), 0));
  say("bounds", (bounded<128><<<1, 256>>>(sum), 0));
  say("no opt-in", (bounded<128><<<1, 32, 60000>>>(sum), 0));
  say("over its limit", (staged<<<1, 32, 100004>>>(sum), 0));
  say("attribute",
      cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
  say("cooperative",
      cudaLaunchCooperativeKernel(reinterpret_cast<void*>(phased), 100000, 64, arguments));
  say("cluster", InClusters(7, 4));
  say("required block", FromText(32));
  say("node grid", AsNode(add, dim3(1, 1, 70000), 32));
  say("node bounds", AsNode(bounded<256>, 1, 512));
  say("node shared", AsNode(bounded<256>, 1, 32, 70000));
  say("node cooperative", AsNode(phased, 200000, 32, 0, true));
  say("node cluster", AsNode(add, 9, 32, 0, false, 2));
  say("captured", Captured(1, 128));
  CUmodule module;
  CUfunction function;
  say("bad PTX", cuModuleLoadData(&module, ".version 7.0\n.target sm_75\nnonsense"));
  MUST(cuModuleLoadData(&module, kPtx));
  say("name", cuModuleGetFunction(&function, module, "from_txt"));
}

int main(int argc, char** argv) {
  MUST(cudaMalloc(&sum, sizeof *sum));
  MUST(cudaMemset(sum, 0, sizeof *sum));
  Work();
  if (argc > 1 && std::strcmp(argv[1], "fail") == 0) Fail();
  unsigned result = 0;
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost));
  std::printf("%u\n", result);
}
