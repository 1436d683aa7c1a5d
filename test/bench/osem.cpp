// The reconstruction of the lm-osem example, with skeletons and by hand.
#include "compound.hpp"
#include "osem_by_hand.hpp"
#include "workload.hpp"

#include <lm-osem/reconstruction.hpp>

#include <algorithm>

namespace clcl::bench {
namespace {

std::string describe_event_shares(const Outcome &) {
  Report report = default_context().report();
  std::erase_if(report.kernels,
                [](const KernelReport &kernel) { return kernel.name != "map_add_error"; });
  return describe_shares(report);
}

void measure_osem(const Referee &referee) {
  const std::vector<Device> all = hardware();
  const bool large = std::ranges::any_of(all, is_gpu);
  const osem::Size size = large ? osem::Size{150, 150, 280} : osem::Size{64, 64, 32};
  const std::size_t events = large ? 500'000 : 100'000, subsets = 4;
  const osem::Scan scan = osem::simulate(size, subsets * events, subsets, 1).scan;

  const Crew crew = choose_crew(
      all, [&](const Device &device) { return OsemWorker::events_per_second(device, scan); });
  OsemByHand plain({{crew.devices[crew.best]}, {1}}, scan), by_hand(crew, scan);
  osem::Image image(osem::voxel_count(size)), expected = image;
  plain.run(1, expected);

  osem::Reconstruction skeletons(scan);
  const float *result = nullptr;
  const auto run = [&] {
    skeletons.image.fill(scan.first_guess);
    for (const Vector<osem::Event> &subset : skeletons.subsets) skeletons.refine(subset);
    result = skeletons.image.cbegin();
  };
  // Writable access leaves the events on the host alone, so each run has to upload them.
  const auto withdraw_events = [&] {
    for (Vector<osem::Event> &subset : skeletons.subsets) subset.data();
  };
  // The order of the sums differs from run to run.
  const auto check = [&] {
    const bool right = osem::relative_error(image, expected) < 1e-3;
    std::ranges::fill(image, 0);
    return right;
  };
  referee.hold(
      {.description = "one iteration over 4 subsets of " + std::to_string(events) + " events in " +
                      std::to_string(size[0]) + " x " + std::to_string(size[1]) + " x " +
                      std::to_string(size[2]) + " voxels, host to host",
       .contenders = {{"plain OpenCL", crew.devices[crew.best].name, [&] { plain.run(1, image); }},
                      {"by hand", describe(crew.devices), [&] { by_hand.run(1, image); }},
                      {"clcl skeletons", describe(devices()), run, describe_event_shares,
                       withdraw_events, [&] { std::copy_n(result, image.size(), image.begin()); }}},
       .check = check,
       .warm_ups = 3,
       .seconds = large ? 1.5 : 8});
}

const Registration lm_osem("lm-osem", measure_osem);

} // namespace
} // namespace clcl::bench
