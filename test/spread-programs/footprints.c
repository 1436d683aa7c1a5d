/* Arrays without sections, whose footprints are larger than what the loop uses. */
#include "fenced.h"
#include "show.h"

#define N 45

struct Options {
  int count, bias;
};
struct Text {
  double unused;
  char letters[1]; /* It goes on as far as it was allocated. */
};

static struct {
  int before[8], cells[10], after[4096];
} block;

// clang-format off
int main(void) {
  int *ring = fenced(N * sizeof(int), 1), *halves = fenced((N + 1) / 2 * sizeof(int), 1);
  int *sparse = fenced((N - 2) * sizeof(int), 1), *out = fenced(N * sizeof(int), 0);
  struct Options *options = fenced(sizeof *options, 1);
  struct Text *text = fenced(sizeof(double) + 48, 1);
  for (int i = 0; i < N; ++i) ring[i] = i * 7 % 11, halves[i / 2] = -i, text->letters[i] = (char)i;
  *options = (struct Options){10, 3};

#pragma omp target spread spread_schedule(static, 4)
  for (int i = 0; i < N; i++) {
    const int sum = ring[(i + 17) % N] + halves[i / 2] + text->letters[i];
    if (i % 7 == 0) sparse[i] = sum;
    if (sum > 30) {
      out[i] = options->bias;
      continue;
    }
    if (sum > 5 && sum % 2) out[i] = 1; else out[i] = sum;
  }
  show("sparse", sparse, (N - 2) * sizeof(int));
  show("out", out, N * sizeof(int));

  int *small = fenced(5 * 3 * sizeof(int), 1);
  for (int i = 0; i < 5 * 3; ++i) small[i] = i * i;
#pragma omp target spread spread_schedule(static, 2)
  for (int row = 0; row < 9; row++)
    for (int column = 0; column < 5; column++) out[row * 5 + column] = small[row / 2 * 3 + column / 2];
  show("enlarged", out, N * sizeof(int));

  /* The bounds of an inner loop are certain to be read, whatever they turn out to be. */
  int *starts = fenced(10 * sizeof(int), 1);
  for (int row = 0; row < 10; ++row) starts[row] = row * (row + 1) / 2;
#pragma omp target spread spread_schedule(static, 2) map(out[0:N])
  for (int row = 0; row < 9; row++)
    for (int k = starts[row]; k < starts[row + 1]; k++) out[k] = row;
  show("ragged", out, N * sizeof(int));

  /* The host may change what the loop leaves alone, inside the array and after it. */
  options->count = 6;
#pragma omp target spread nowait spread_schedule(static, 4)
  for (int i = 0; i < 4096; i++)
    if (i < options->count) block.cells[i] = i + 1;
  for (int round = 0; round < 2000; ++round) {
    ++block.cells[8];
    for (int i = 0; i < 4096; ++i) ++block.after[i];
  }
#pragma omp taskwait
  show("block", &block, sizeof block);
}
