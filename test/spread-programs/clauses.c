/* Device lists, schedules, sections, dependences and data regions. */
#include "show.h"

#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define N 103
#define OWN                                                                                        \
  omp_spread_start:                                                                                \
  omp_spread_size

static int in[N], out[N], last[N];

long growing(long first, long remaining, int devices, int *device) {
  *device = (int)(remaining % devices);
  return first + 1;
}

// clang-format off
static void smooth(const int *from, int *to, int n, int d) {
#pragma omp target spread \
    devices(2 % d, 0, 1 % d) spread_schedule(static, 4) \
    map(to: from[omp_spread_start - 1 : omp_spread_size + 2]) map(from: to[OWN])
  for (int i = 1; i < n - 1; i++) {
    to[i] = (from[i - 1] + 2 * from[i] + from[i + 1]) % 1000;
  }
}

int main(int argc, char **argv) {
  const int d = argc > 1 ? atoi(argv[1]) : 1;
  for (int i = 0; i < N; ++i) in[i] = i * i % 17;
  smooth(in, out, N, d);
  SHOW(out);

#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp target spread nowait devices(d - 1, 0) spread_schedule(static, 7) \
    map(to: in[OWN]) map(from: out[OWN]) depend(out: out[OWN])
    for (int i = 0; i < N; i++) out[i] = in[i] + 5;
#pragma omp target spread nowait devices(cpu) spread_schedule(dynamic, 10) \
    map(to: out[OWN]) map(from: in[OWN]) depend(in: out[OWN])
    for (int i = 0; i < N; i++) in[i] = out[i] * 3;
  }
  SHOW(in);

#pragma omp target spread nowait spread_schedule(guided, 3)
  for (int i = 0; i < N; i++) last[i] = in[N - 1 - i];
#pragma omp taskwait
  SHOW(last);

#pragma omp taskgroup
#pragma omp target spread nowait spread_schedule(user, growing) map(last[OWN])
  for (int i = 0; i < N; i++) last[i] += i;
  SHOW(last);

#pragma omp target data spread map(tofrom: in[0:N], out)
  for (int round = 0; round < 3; ++round) {
    smooth(in, out, N, d);
    smooth(out, in, N, d);
  }
  SHOW(in);
  SHOW(out);
  printf("line %d\n", __LINE__);
}
