// The forces in an n-body system, computed on one device and then on all of them.
#include "nbody.clcl.h"
#include "parameters.h"

#include <clcl/clcl.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <string_view>
#include <vector>

namespace {

constexpr std::size_t count = 12288;

struct Float4 {
  float x, y, z, w;
};

/// Whether a sample of the accelerations agrees with the host's own sums.
bool is_correct(const std::vector<Float4> &bodies, const std::vector<Float4> &accelerations) {
  for (std::size_t i = 0; i < count; i += TILE - 1) {
    double x = 0, y = 0, z = 0;
    for (const Float4 &other : bodies) {
      const double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y,
                   dz = other.z - bodies[i].z;
      const double square = dx * dx + dy * dy + dz * dz + SOFTENING;
      const double pull = other.w / (square * std::sqrt(square));
      x += pull * dx, y += pull * dy, z += pull * dz;
    }
    const Float4 &found = accelerations[i];
    if (!(std::hypot(found.x - x, found.y - y, found.z - z) < 1e-3)) return false;
  }
  return true;
}

/// Runs the kernel on `devices`, prints their shares, and returns the best time with transfers.
double measure(const std::vector<clcl::Device> &devices, const std::vector<Float4> &bodies) {
  const clcl::Context context(devices);
  const clcl::Program program(context, nbody_cl);
  const auto attract = clcl::Kernel(program, "attract").with(clcl::Schedule("guided"));

  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 4; run++) { // The first run also compiles the kernel.
    std::vector<Float4> accelerations(count);
    const auto start = std::chrono::steady_clock::now();
    const clcl::Buffer in(context, bodies), out(context, count * sizeof(Float4));
    attract({.global = {count}, .local = {TILE}}, in, out);
    out.read(accelerations);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::min(best, time.count());
    if (!is_correct(bodies, accelerations)) throw std::runtime_error("the result is wrong");
  }

  std::printf("%zu %s: %.0f ms, result correct\n", devices.size(),
              devices.size() == 1 ? "device" : "devices", 1000 * best);
  const clcl::KernelReport report = context.report().kernels.at(0);
  for (std::size_t d = 0; d < devices.size(); d++)
    std::printf("  %5.1f%%  %s\n", 100.0 * report.groups[d] * TILE / count / report.launches,
                devices[d].name.c_str());
  return best;
}

int answer(std::string_view flag) {
  if (flag == "--version") return std::puts("nbody (clcl) " VERSION), 0;
  if (flag == "--help")
    return std::puts("usage: nbody\n\nTimes a step of an n-body simulation on the first of the "
                     "devices in\nCLCL_DEVICES, and then on all of them."),
           0;
  std::fprintf(stderr, "nbody: unknown argument '%s'; there are --help and --version\n",
               flag.data());
  return 2;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc > 1) return answer(argv[1]);

  std::mt19937 random;
  std::normal_distribution<float> place;
  std::vector<Float4> bodies(count);
  for (Float4 &body : bodies) body = {place(random), place(random), place(random), 1.0f / count};

  std::printf("Forces between %zu bodies\n", count);
  const std::vector<clcl::Device> devices = clcl::Context().devices();
  const double alone = measure({devices.front()}, bodies);
  const double together = measure(devices, bodies);
  std::printf("Speed-up: %.2fx\n", alone / together);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "nbody: %s\n", error.what());
  return 1;
}
