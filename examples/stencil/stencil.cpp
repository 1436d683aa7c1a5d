// An iterated stencil. Each device keeps its band of the plate, so between steps only the rows at
// the bands' edges move.
#include "stencil.clcl.h"

#include <clcl/clcl.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr int n = 512;
constexpr int steps = 100;

std::vector<float> diffuse_on_host(std::vector<float> now) {
  std::vector<float> next = now;
  for (int step = 0; step < steps; step++) {
    for (int y = 1; y < n - 1; y++)
      for (int i = y * n + 1; i < y * n + n - 1; i++)
        next[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n]);
    std::swap(now, next);
  }
  return now;
}

int answer(std::string_view flag) {
  if (flag == "--version") return std::puts("stencil (clcl) " VERSION), 0;
  if (flag == "--help")
    return std::puts("usage: stencil\n\nDiffuses heat through a plate on the devices in "
                     "CLCL_DEVICES, or on all."),
           0;
  std::fprintf(stderr, "stencil: unknown argument '%s'; there are --help and --version\n",
               flag.data());
  return 2;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc > 1) return answer(argv[1]);

  std::vector<float> plate(std::size_t{n} * n);
  for (int i = 0; i < n * n; i++) plate[i] = (i / n / 24 + i % n / 24) % 2 ? 100 : 20;
  const std::vector<float> expected = diffuse_on_host(plate);

  const clcl::Context context;
  const clcl::Program program(context, stencil_cl);
  const auto diffuse = clcl::Kernel(program, "diffuse").with(clcl::Schedule("static"));
  clcl::Buffer now(context, plate), next(context, plate);
  for (int step = 0; step < steps; step++) {
    diffuse({.global = {n, n}, .local = {32, 4}}, now, next, n);
    std::swap(now, next);
  }
  now.read(plate);

  if (!std::ranges::equal(plate, expected,
                          [](float a, float b) { return std::abs(a - b) < 0.01; })) {
    std::fputs("stencil: the result differs from the host's\n", stderr);
    return 1;
  }
  std::printf("%d steps on %zu devices are correct, and moved %.1f times the plate's bytes.\n",
              steps, context.devices().size(), 1.0 * context.report().bytes_moved / now.size());
  return 0;
} catch (const clcl::Error &error) {
  std::fprintf(stderr, "stencil: %s\n", error.what());
  return 1;
}
