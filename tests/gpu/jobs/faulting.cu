// A program whose one kernel writes to a bad address. With an argument it waits through the driver,
// which it links, and otherwise through the runtime.

#include <cuda.h>

__global__ void Stray(int* address) { *address = 1; }

int main(int argc, char**) {
  Stray<<<3, 96>>>(reinterpret_cast<int*>(16));
  if (cudaGetLastError() != cudaSuccess) return 1;
  return (argc > 1 ? cuStreamSynchronize(nullptr) : int{cudaDeviceSynchronize()}) != 0;
}
