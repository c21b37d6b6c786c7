/* Counts the allocations of opening a blob, and of all that follows. Prints the counts. */
#include <launchgate/check.h>
#include <stdio.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's own name for its malloc. */
void* __libc_malloc(size_t size);

static unsigned allocations = 0;

void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

int main(void) {
  static char blob[1 << 16];
  const size_t size = fread(blob, 1, sizeof blob, stdin);
  launchgate_kernel* kernel = NULL;
  allocations = 0;
  if (launchgate_kernel_open(blob, size, &kernel) != LAUNCHGATE_OK) return 1;
  const unsigned to_open = allocations;

  launchgate_contract contract;
  launchgate_contract_init(&contract, sizeof contract);
  launchgate_launch launch;
  launchgate_launch_init(&launch, sizeof launch);
  launchgate_result result;
  unsigned admitted = 0;
  for (uint32_t threads = 0; threads < 5000; ++threads) {
    launch.block[0] = threads;
    launch.contract = threads % 2 == 0 ? &contract : NULL;
    admitted += launchgate_check(kernel, &launch, &result);
  }
  launchgate_kernel_close(kernel);
  printf("%u to open, %u after, %u admitted\n", to_open, allocations - to_open, admitted);
  return 0;
}
