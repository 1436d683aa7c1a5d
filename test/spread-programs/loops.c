/* Forms of loops, and shapes of arrays. */
#include "show.h"

#define N 50

static long cells[N];
static double grid[N][7];

static double at(int m, double a[][m], int row, int column) { return a[row][column]; }

// clang-format off
static void multiply(int n, int m, double a[n][m], const double *x, double *y) {
  int i, j;
#pragma omp target spread spread_schedule(static, 6) private(j) \
    map(to: a[omp_spread_start:omp_spread_size][0:m], x[:m])
  for (i = 0; n > i; i = i + 1) {
    y[i] = 0;
    for (j = 0; j < m; j++) y[i] += a[i][j] * x[j] + at(m, a, i, m - 1 - j);
  }
  printf("i %d\n", i);
}

int main(int argc, char **argv) {
  (void)argv;
  int i, step = argc < 9 ? 3 : 1;
#pragma omp target spread spread_schedule(static, 5) map(cells[omp_spread_start:omp_spread_size])
  for (i = N - 1; i >= 2; i -= step) cells[i] = i;
  printf("i %d\n", i);

  size_t k;
  for (size_t bound = 0; bound < N; bound += N - 1)
#pragma omp target spread spread_schedule(auto) map(cells[omp_spread_start:omp_spread_size])
    for (k = 4; k <= bound; k += 4) {
      if (k % 3 == 0) continue;
      cells[k] += 100;
    }
  printf("k %zu\n", k);

  _Pragma("omp target spread spread_schedule(static)")
  for (long *p = cells + 1; p != cells + N; ++p) *p *= 7;
  SHOW(cells);

#pragma omp target spread spread_schedule(static, 9) map(from: grid[omp_spread_start + 20:omp_spread_size])
  for (signed char row = -20; row < 30; row++)
    for (int column = 0; column < 7; ++column) grid[row + 20][column] = row * 0.1 + column;
  SHOW(grid);

  const double x[7] = {1, 2, 3, 4, 5, 6, 7.7};
  double y[N];
  multiply(N, 7, grid, x, y);
  SHOW(y);
}
