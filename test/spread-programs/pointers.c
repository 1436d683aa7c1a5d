/* Pointers that are tested, compared or subtracted, whether or not the loop follows them. */
#include "fenced.h"
#include "show.h"

#define N 40

struct Chain {
  int weight;
  const int *values;
  struct Chain *next;
};

static int results[N][8], weighed[N + 1];

static int total(const int *from, const int *to) {
  int sum = 0;
  while (from != to) sum += *from++;
  return sum;
}
static int or_one(const int *optional, int index) { return optional ? optional[index] : 1; }

// clang-format off
int main(void) {
  int *a = fenced(N * sizeof *a, 1), *b = fenced(N * sizeof *b, 0);
  for (int i = 0; i < N; ++i) a[i] = i * i, b[i] = 7 - i;
  const int *end = a + N, *middle = a + N / 2, *same = a, *absent = NULL;
  const char *flag = "set";

#pragma omp target spread spread_schedule(static, 7) map(to: a[0:N], b[0:N])
  for (int i = 0; i < N; i++) {
    const int *here = a + i, *found = NULL;
    int *row = results[i];
    row[0] = here + 2 < end ? here[2] : -1;
    row[1] = (int)(end - here) + 100 * (int)(here - middle - 1);
    row[2] = (here >= middle) + 2 * (here == middle) + 4 * (same == a) + 8 * (b != a);
    row[3] = total(here, end) + total(b, b + i);
    row[4] = (flag ? 1 : 0) + 2 * !absent + 4 * (flag && !absent) + 8 * (NULL != flag);
    row[5] = or_one(b, i) + or_one(absent, i) + or_one(NULL, i);
    if (i % 3 == 0) found = middle;
    row[6] = found != NULL;
    row[7] = (i % 2 ? a : b)[i] + (_Bool)end;
  }
  SHOW(results);

  struct Chain last = {5, b, NULL}, first = {3, a, &last}, *chain = &first;
  for (int round = 0; round < 3; round++, chain = chain ? chain->next : NULL) {
#pragma omp target spread spread_schedule(static, 7)
    for (int *p = weighed + 1; p <= weighed + N; p++) {
      const long i = p - weighed - 1;
      *p = chain ? chain->values[i] : 0;
      if (chain && chain->next) *p += chain->next->weight * chain->next->values[i];
    }
    SHOW(weighed);
  }
}
