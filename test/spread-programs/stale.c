/* What the host reads for a loop, while an earlier loop has newer contents on a device. */
#include "show.h"

#define N 48

struct Weights {
  int scale;
  int of[8];
};
struct Pair {
  int low, high;
};

static struct Weights weights = {2, {0}};
static struct Pair pair;
static int sizes[8], limit, out[N];

static int weigh(struct Weights all, int k) { return all.scale * all.of[k % 8]; }
static int width(struct Pair ends) { return ends.high - ends.low; }
static int size(int k) { return sizes[k]; }

// clang-format off
static void set(int *to, int count, int value) {
#pragma omp target spread nowait spread_schedule(static, 1)
  for (int i = 0; i < count; i++) to[i] = value + 3 * i;
}

static void set_and_use(int value, const int *optional) {
  set(weights.of, 8, value);
  set(&pair.high, 1, value + 1);
  set(&limit, 1, value + 2);
  set(sizes, 8, value);
#pragma omp target spread nowait spread_schedule(static, 2) map(out[sizes[0]:sizes[7] - sizes[0]])
  for (int i = sizes[0]; i < (optional ? *optional : sizes[7]); i += sizes[1] % 2 + 1)
    out[i] += weigh(weights, i) + width(pair) + limit * pair.high;
  set(sizes, 8, value + 4);
#pragma omp target spread nowait spread_schedule(static, 2)
  for (int i = 0; i < size(2); i++) out[i] += 1000;
}

int main(void) {
  set_and_use(3, NULL);
#pragma omp taskwait
  SHOW(out);

#pragma omp target data spread map(tofrom: weights.of[0:8], sizes, out)
  set_and_use(10, &sizes[4]);
#pragma omp taskwait
  SHOW(out);
  SHOW(sizes);

  int before[8];
  for (int i = 0; i < 8; ++i) before[i] = sizes[i];
#pragma omp target data spread map(to: weights.of[0:8]) map(alloc: sizes)
  set_and_use(6, NULL);
#pragma omp taskwait
  SHOW(out);
#ifdef CLCL_SPREAD_H
  for (int i = 0; i < 8; ++i)
    if (sizes[i] != before[i]) printf("sizes[%d] came back without 'from'\n", i);
#endif
  SHOW(before);
}
