/* Finds the largest block that a kernel can be launched with, from a file with its blob. */
#include <launchgate/check.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static char blob[1 << 16];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (file == NULL) {
    perror("usage: largest_block BLOB");
    return 2;
  }
  const size_t size = fread(blob, 1, sizeof blob, file);
  fclose(file);

  launchgate_kernel* kernel = NULL;
  const launchgate_status status = launchgate_kernel_open(blob, size, &kernel);
  if (status != LAUNCHGATE_OK) {
    fprintf(stderr, "%s: %s\n", argv[1], launchgate_status_text(status));
    return 2;
  }

  launchgate_launch launch;
  launchgate_launch_init(&launch, sizeof launch);
  launchgate_result result;
  launch.block[0] = 1024;
  while (!launchgate_check(kernel, &launch, &result) && launch.block[0] > 32) launch.block[0] -= 32;
  launchgate_kernel_close(kernel);

  if (result.decision == LAUNCHGATE_ADMIT) {
    printf("%u threads\n", launch.block[0]);
    return 0;
  }
  puts(result.violation_count > 0 ? launchgate_code_name(result.violations[0].code)
                                  : result.reason);
  return 1;
}
