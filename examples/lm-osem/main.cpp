// Reconstructs a simulated PET scan on all devices. reconstruction.hpp holds the parallel part.
#include "options.hpp"
#include "output.hpp"
#include "reconstruction.hpp"
#include "reference.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <utility>

namespace osem {
namespace {

Simulation announce_and_simulate(const Options &options) {
  std::printf("Simulating %zu events in %d x %d x %d voxels\n", options.events, options.size[0],
              options.size[1], options.size[2]);
  std::fflush(stdout);
  return simulate(options.size, options.events, options.subsets, options.seed);
}

void print_shares(const clcl::Context &context) {
  const std::vector<clcl::Device> devices = context.devices();
  std::vector<double> groups(devices.size());
  for (const clcl::KernelReport &kernel : context.report().kernels)
    if (kernel.name.find("add_error") != std::string::npos)
      std::ranges::transform(groups, kernel.groups, groups.begin(), std::plus());
  const double total = std::reduce(groups.begin(), groups.end());
  for (std::size_t d = 0; d < devices.size(); d++)
    std::printf("  %5.1f%% of the events on %s\n", 100 * groups[d] / total,
                devices[d].name.c_str());
}

void reconstruct_picture(const Options &options) {
  require_writable(options.output);
  const clcl::Context &context = clcl::default_context();
  const auto [scan, phantom] = announce_and_simulate(options);
  Reconstruction reconstruction(scan);
  const clcl::Vector<float> &image = reconstruction.image;
  const double before = relative_error(image, phantom);

  const std::size_t steps = options.iterations * options.subsets;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t step = 0; step < steps; step++) {
    show_progress(step, steps);
    reconstruction.refine(reconstruction.subsets[step % options.subsets]);
    context.finish();
  }
  show_progress(steps, steps);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::printf("Reconstructed in %.2f s\n", time.count());
  print_shares(context);
  const double after = relative_error(image, phantom);
  std::printf("Error against the phantom: %.3f at first, %.3f now\n", before, after);
  if (!(after < before)) std::printf("Noise prevails: this size needs more events in a subset\n");
  write_slice(options.output, image, options.size);
  std::printf("Wrote %s\n", options.output.c_str());
}

void check() {
  const Options options{.size = {23, 20, 11}, .events = 200'003, .subsets = 3, .iterations = 2};
  const auto [scan, phantom] = announce_and_simulate(options);
  Reconstruction reconstruction(scan);
  const clcl::Vector<float> &image = reconstruction.image;

  double error = relative_error(image, phantom);
  for (std::size_t iteration = 1; iteration <= options.iterations; iteration++) {
    for (const clcl::Vector<Event> &events : reconstruction.subsets) reconstruction.refine(events);
    const double before = std::exchange(error, relative_error(image, phantom));
    std::printf("Iteration %zu takes the error against the phantom from %.3f to %.3f\n", iteration,
                before, error);
    if (!(error < before)) throw std::runtime_error("the error does not fall");
  }
  print_shares(image.context());

  const double difference =
      relative_error(image, reconstruct_sequentially(scan, options.iterations));
  std::printf("Difference from the sequential algorithm: %.1e\n", difference);
  if (!(difference < 1e-4)) throw std::runtime_error("the devices' image is wrong");
  std::printf("The result is correct\n");
}

} // namespace
} // namespace osem

int main(int argc, char **argv) try {
  const osem::Options options = osem::parse_options({argv + 1, argv + argc});
  if (options.help)
    std::fputs(osem::usage, stdout);
  else if (options.version)
    std::puts("lm-osem (clcl) " VERSION);
  else if (options.check)
    osem::check();
  else
    osem::reconstruct_picture(options);
  return 0;
} catch (const std::invalid_argument &error) {
  std::fprintf(stderr, "lm-osem: %s; see --help\n", error.what());
  return 2;
} catch (const std::bad_alloc &) {
  std::fprintf(stderr, "lm-osem: out of memory; try fewer --events\n");
  return 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "lm-osem: %s\n", error.what());
  return 1;
}
