#include "exec/programs/speeds.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// The mean over `devices` and all shapes of launch, weighted by samples; 0 without any.
double measured_speed(const plan::KernelHistory &history, plan::DeviceSet devices) {
  double sum = 0;
  double samples = 0;
  for (const auto &[shape, timings] : history.shapes())
    for (std::size_t i = 0; i < timings.alone.size(); ++i)
      for (const plan::Estimate &estimate : {timings.alone[i], timings.beside[i]})
        if ((devices >> i & 1) != 0 && estimate.value > 0)
          sum += estimate.samples / estimate.value, samples += estimate.samples;
  return samples != 0 ? sum / samples : 0;
}

} // namespace

std::vector<double> relative_speeds(Kernel &kernel) {
  const Members &members = kernel.members();
  std::vector<double> speeds(members.size());
  if (const std::shared_ptr<TimingStore> &store = kernel.program().timings()) {
    const plan::KernelHistory &history = store->history(kernel.name());
    const Lock lock(store->mutex());
    for (std::size_t i = 0; i < speeds.size(); ++i)
      speeds[i] = measured_speed(history, members.model().twins(i));
  }
  const auto nominal = [&](std::size_t i) { return members.device(i).info().nominal_speed(); };
  const std::size_t known = std::ranges::max_element(speeds) - speeds.begin();
  const double scale = speeds[known] != 0 ? speeds[known] / nominal(known) : 1;
  for (std::size_t i = 0; i < speeds.size(); ++i)
    if (speeds[i] == 0) speeds[i] = scale * nominal(i);
  const double best = std::ranges::max(speeds);
  for (double &speed : speeds) speed /= best;
  return speeds;
}

} // namespace clcl::exec
