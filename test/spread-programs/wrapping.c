/* Loops whose variable wraps, in its own type or in that of the comparison. */
#include "show.h"

#include <stdint.h>

#pragma GCC diagnostic ignored "-Wsign-compare"

static int cells[256];

// clang-format off
int main(void) {
  size_t k;
#pragma omp target spread map(cells[omp_spread_start:omp_spread_size])
  for (k = 99; k != (size_t)-1; k--) cells[k] += 1;
  printf("k %zu\n", k);

  const uint8_t ends[][2] = {{200, 30}, {30, 200}, {9, 9}, {1, 0}};
  uint8_t slot;
  for (int e = 0; e < 4; ++e) {
#pragma omp target spread map(cells[omp_spread_start:omp_spread_size])
    for (slot = ends[e][0]; slot != ends[e][1]; slot++) cells[slot] += 2 << e;
    printf("slot %d\n", slot);
  }

  /* The first passes its bound twice before it hits it, and the second leads away from it. */
  for (int step = 100; step > -100; step -= 103) {
#pragma omp target spread map(cells[omp_spread_start:omp_spread_size])
    for (slot = 20; slot < 250; slot += step) cells[slot] += 100 * step;
    printf("slot %d\n", slot);
  }

#pragma omp target spread
  for (unsigned i = 49; i < 50; i--) cells[i] *= 3;

  int i;
#pragma omp target spread map(cells[omp_spread_start + 8:omp_spread_size])
  for (i = -8; sizeof(int[3]) != i; i++) cells[i + 8] -= 5;
  printf("i %d\n", i);
  SHOW(cells);
}
