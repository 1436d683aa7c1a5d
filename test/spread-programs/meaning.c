/* C that OpenCL C would refuse, or read differently. */
#include "show.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define N 37

enum Colour { Red = -1, Green = 5 };
typedef struct {
  char tag;
  double mass;
  bool alive;
  short pair[2];
} Body;
struct __attribute__((packed)) Tight {
  char a;
  int b;
};
struct Mesh {
  int offset;
  float *values;
};

static const int primes[] = {2, 3, 5, 7, 11};
static double scale = 1.5;

static float dot(const float *a, const float *b, int n) {
  float sum = 0;
  while (n--) sum += *a++ * *b++;
  return sum;
}
static const float *larger(const float *a, const float *b) { return *a > *b ? a : b; }
static double scaled(int k) {
  static const float signs[] = {1, -1.5};
  return scale * primes[k % 5] * signs[k & 1];
}
static Body heavier(Body body, const Body *other) {
  body.mass += other->mass;
  return body;
}

static float x[N];
static double reals[N][12];
static long long integers[N][14];
static Body bodies[N];
static struct Tight tight[N];

// clang-format off
int main(void) {
  for (int i = 0; i < N; ++i) x[i] = (i - 9) / 7.0f;
  const float scale = 0.3f;
  const bool flag = true;
  const char kernel = (char)200;
  const enum Colour colour = Red;

#pragma omp target spread spread_schedule(static, 5)
  for (int i = 0; i < N - 2; i++) {
    const float own[3] = {1, scale, [2] = 0.1};
    const float *global = NULL;
    global = &x[i];
    double *local = reals[i];
    int exponent;
    local[0] = x[i] * 0.1;
    local[1] = sqrt(fabs(x[i]));
    local[2] = x[i] * x[i + 1] + x[i + 2];
    local[3] = dot(own, global, 3) + dot(global, global, 2);
    local[4] = *larger(global, global + 1) / *larger(own, own + 1);
    local[5] = scaled(i) + scale;
    local[6] = frexp(x[i], &exponent);
    local[7] = exponent + fmaxf(i, 2.5) + floor(i / 3);
    local[8] = x[i] ? M_PI : INFINITY;
    local[9] = isinf(-local[8]) + !!isnan(x[i]) + !!signbit(x[i]);
    local[10] = lround(1e6 * sin(i)) + lround(pow(2, i % 5));
    local[11] = sqrtf(i);
  }
  SHOW(reals);

#pragma omp target spread spread_schedule(dynamic, 4)
  for (int i = 0; i < N; i++) {
    long long *half = integers[i];
    bool any = i & 4;
    any += 2 * (i & 1);
    uint8_t byte = i;
    half[0] = LLONG_MIN + (1LL << (i + 20));
    half[1] = kernel + 'a' + colour;
    half[2] = any + flag + (bool)0.5 + (bool)(i & 6);
    half[3] = byte << 9;
    half[4] = abs(i - 20) - 30;
    half[5] = sizeof(long long) + sizeof(Body) + sizeof(long double) + sizeof x;
    half[6] = -i / 4 + -i % 4 + (-i >> 1) + (-i + 1u) / 2;
    switch (i % 4) {
    case 0: continue;
    case Green - 4: half[7] = 1; break;
    default:
      for (int k = 0;; ++k) {
        if (k == 1) continue;
        if (k > i) goto done;
        half[8] += k;
      }
    }
  done:
    do half[9] += ++byte; while (byte % 3);
    union { float real; uint32_t bits; } pun = {x[i]};
    half[10] = pun.bits;
  }
  SHOW(integers);

  const Body seed = {'s', 2.5, true, {3, 4}};
  struct Mesh mesh = {2, x}, *view = &mesh;
#pragma omp target spread spread_schedule(static, 8) \
    map(view->values[omp_spread_start:omp_spread_size])
  for (int i = 0; i < N; i++) {
    bodies[i] = heavier((Body){.mass = i, .pair = {seed.pair[i % 2]}}, &seed);
    bodies[i].alive = heavier(seed, &bodies[i]).mass > 9;
    tight[i].b = i * mesh.offset;
    view->values[i] += view->offset;
  }
  for (int i = 0; i < N; ++i)
    printf("%d %g %d %d\n", bodies[i].tag, bodies[i].mass, bodies[i].alive, bodies[i].pair[0]);
  SHOW(tight);
  SHOW(x);
}
