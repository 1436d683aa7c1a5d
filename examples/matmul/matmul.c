/* A matrix product on all devices, through the C interface. Each device gets its rows of the first
 * matrix and all of the second. */
#include "matmul.clcl.h"

#include <clcl/clcl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 300
#define GROUP 16
#define PADDED ((size_t)(N + GROUP - 1) / GROUP * GROUP)

static float a[N][N], b[N][N], c[N][N];

static void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "matmul: %s\n", clcl_last_error());
  exit(EXIT_FAILURE);
}

static void multiply_on_devices(void) {
  ClclContext *context;
  ClclKernel *kernel;
  ClclBuffer *left, *right, *product;
  check(clcl_create_context(NULL, &context));
  check(clcl_create_kernel(context, &matmul_cl, NULL, "multiply", &kernel));
  check(clcl_create_buffer(context, sizeof a, a, &left));
  check(clcl_create_buffer(context, sizeof b, b, &right));
  check(clcl_create_buffer(context, sizeof c, NULL, &product));

  const cl_int n = N;
  const ClclRange range = {.dimensions = 2, .global = {PADDED, PADDED}, .local = {GROUP, GROUP}};
  const ClclArgument arguments[] = {
      {.buffer = left}, {.buffer = right}, {.buffer = product}, {.value = &n, .size = sizeof n}};
  check(clcl_run_kernel(kernel, &range, arguments, 4, NULL));
  check(clcl_read_buffer(product, 0, sizeof c, c));

  clcl_release_buffer(product);
  clcl_release_buffer(right);
  clcl_release_buffer(left);
  clcl_release_kernel(kernel);
  clcl_release_context(context);
}

static int answer(const char *flag) {
  if (strcmp(flag, "--version") == 0) return puts("matmul (clcl) " VERSION), 0;
  if (strcmp(flag, "--help") == 0)
    return puts("usage: matmul\n\nMultiplies two matrices on the devices in CLCL_DEVICES, or on "
                "all."),
           0;
  return fprintf(stderr, "matmul: unknown argument '%s'; there are --help and --version\n", flag),
         2;
}

int main(int argc, char **argv) {
  if (argc > 1) return answer(argv[1]);

  /* Small whole numbers keep every sum exact. */
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      a[i][j] = (float)((i + 2 * j) % 7);
      b[i][j] = (float)((3 * i + j) % 11);
    }
  }

  multiply_on_devices();

  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      float expected = 0;
      for (int k = 0; k < N; k++) expected += a[i][k] * b[k][j];
      if (c[i][j] != expected) {
        fprintf(stderr, "matmul: c[%d][%d] is %g and should be %g\n", i, j, c[i][j], expected);
        return EXIT_FAILURE;
      }
    }
  }
  printf("The product of two %d x %d matrices is correct.\n", N, N);
  return EXIT_SUCCESS;
}
