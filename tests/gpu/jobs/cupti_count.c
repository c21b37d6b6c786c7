// Counts a job's calls of the driver through CUPTI. The driver loads it from
// CUDA_INJECTION64_PATH, and every process adds to the three counters in the file $CUPTI_COUNTS.

#include <cupti.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kLaunches, kGraphLaunches, kLoads, kCounters };
static _Atomic uint64_t* counts;

static int StartsWith(const char* text, const char* start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static void Count(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                  const void* data) {
  const CUpti_CallbackData* call = data;
  const char* name = call->functionName;
  if (call->callbackSite != CUPTI_API_EXIT) return;
  if (StartsWith(name, "cuLaunchKernel") || StartsWith(name, "cuLaunchCooperativeKernel")) {
    ++counts[kLaunches];
  } else if (StartsWith(name, "cuGraphLaunch")) {
    ++counts[kGraphLaunches];
  } else if (StartsWith(name, "cuModuleLoad") || StartsWith(name, "cuLibraryLoad")) {
    ++counts[kLoads];
  }
}

int InitializeInjection(void) {
  CUpti_SubscriberHandle subscriber;
  counts = mmap(NULL, kCounters * sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED,
                open(getenv("CUPTI_COUNTS"), O_RDWR), 0);
  if (counts == MAP_FAILED || cuptiSubscribe(&subscriber, Count, NULL) != CUPTI_SUCCESS ||
      cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) != CUPTI_SUCCESS) {
    abort();
  }
  return 1;
}
