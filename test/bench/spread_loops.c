#include "spread_loops.h"

// clang-format off
void triad_on_one(const float *b, const float *c, float *a, long size, int device) {
#pragma omp target spread devices(device) spread_schedule(static) \
    map(to: b[omp_spread_start:omp_spread_size], c[omp_spread_start:omp_spread_size]) \
    map(from: a[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) a[i] = b[i] + 3 * c[i];
}

void triad_on_one_in_chunks(const float *b, const float *c, float *a, long size, int device,
                            long chunk) {
#pragma omp target spread devices(device) spread_schedule(static, chunk) \
    map(to: b[omp_spread_start:omp_spread_size], c[omp_spread_start:omp_spread_size]) \
    map(from: a[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) a[i] = b[i] + 3 * c[i];
}

void triad_on_all(const float *b, const float *c, float *a, long size, long chunk) {
#pragma omp target spread spread_schedule(static, chunk) \
    map(to: b[omp_spread_start:omp_spread_size], c[omp_spread_start:omp_spread_size]) \
    map(from: a[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) a[i] = b[i] + 3 * c[i];
}

unsigned mixed(unsigned value, unsigned rounds) {
  for (unsigned round = 0; round < rounds; round++) value = (value ^ value >> 13) * 2654435761U + 1;
  return value;
}

void mix_static(unsigned *out, long size, unsigned rounds) {
#pragma omp target spread spread_schedule(static) map(from: out[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) out[i] = mixed(i, rounds);
}

void mix_dynamic(unsigned *out, long size, unsigned rounds) {
#pragma omp target spread spread_schedule(dynamic) map(from: out[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) out[i] = mixed(i, rounds);
}

void mix_auto(unsigned *out, long size, unsigned rounds) {
#pragma omp target spread spread_schedule(auto) map(from: out[omp_spread_start:omp_spread_size])
  for (long i = 0; i < size; i++) out[i] = mixed(i, rounds);
}
// clang-format on
