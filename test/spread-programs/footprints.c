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
struct List {
  int *unused;
  struct {
    int length, items[2]; /* So does this. */
  } tail;
};

static struct {
  int before[8], cells[10], after[4096];
} block;

// clang-format off
int main(void) {
  int *ring = fenced(N * sizeof(int), 1), *halves = fenced((N + 1) / 2 * sizeof(int), 1);
  int *sparse = fenced_by(PROT_READ, (N - 2) * sizeof(int), 1), *out = fenced(N * sizeof(int), 0);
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

  struct List *list = fenced(offsetof(struct List, tail.items) + (N + 1) * sizeof(int), 1);
  for (int i = 0; i < N; ++i) list->tail.items[i] = 100 + i;
#pragma omp target spread spread_schedule(static, 4)
  for (int i = 0; i < N; i++)
    if (ring[i] > 2) list->tail.items[i] *= 3;
  show("trailing", list->tail.items, N * sizeof(int));

  /* Nothing but the declared size bounds this index. */
  int bits[N];
  for (int i = 0; i < N; ++i) bits[i] = ring[i] & 1;
#pragma omp target spread
  for (int i = 0; i < N; i++) out[i] = list->tail.items[bits[i]];
  show("declared", out, N * sizeof(int));

  /* The region has half of an array, newer than the host's, and two pieces of another. */
  static int whole[N];
  for (int i = 0; i < N; ++i) whole[i] = 5 * i;
#pragma omp target data spread map(whole[0:20]) map(to: out[0:4], out[8:N - 8])
  {
#pragma omp target spread
    for (int i = 0; i < 20; i++) whole[i] += 1000;
#pragma omp target spread spread_schedule(static, 4)
    for (int i = 0; i < N; i++)
      list->tail.items[i] = (ring[i] ? whole[i] : 7) + (ring[i] / 4 == 1 ? 0 : out[ring[i]]);
  }
  show("partly resident", list->tail.items, N * sizeof(int));

  /* The guesses for `low` and `middle` run over the arrays above them, and into read-only pages. */
  int *low = fenced_by(PROT_READ, 3 * N * sizeof(int), 1), *middle = low + N, *high = middle + N;
  for (int i = 0; i < N; ++i) middle[i] = 3 * i;
  options->count = N;
#pragma omp target spread nowait spread_schedule(static, 4)
  for (int i = 0; i < N; i++) high[i] = i * i;
#pragma omp target spread nowait spread_schedule(static, 8)
  for (int i = 0; i < 4 * N; i++)
    if (i < options->count && middle[i] > 20) low[i] = middle[middle[i] & 31];
  /* The host changes what a guess has read in vain, and the next loop must see that. */
  for (int round = 0; round < 2; ++round) {
    options = fenced(sizeof *options, 1);
    options->count = round ? N : 20;
#pragma omp target spread nowait spread_schedule(static, 4) map(out[0:N])
    for (int i = 0; i < N; i++)
      if (i < options->count) out[i] += middle[i];
    if (round == 0) middle[30] = -1;
  }
#pragma omp taskwait
  show("neighbours", low, 3 * N * sizeof(int));
  show("sums", out, N * sizeof(int));
}
