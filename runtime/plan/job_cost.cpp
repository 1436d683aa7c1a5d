#include "plan/job_cost.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <cmath>

namespace clcl::plan {
namespace {

Demand demand_of(const Situation &situation, std::span<const Touch> touches, std::size_t device,
                 double compute) {
  const Division division(situation.facts.grid.groups, 2);
  const Plan whole{division,
                   {{{division.all(), device}, {touches.begin(), touches.end()}}},
                   std::vector<Merge>(touches.size())};
  std::vector<double> rates(situation.machine.devices.size());
  const Forecast moves =
      forecast(situation.machine, situation.storages, whole, rates, {situation.primary});
  const double seconds = moves.seconds + compute;
  return {seconds, (moves.seconds + compute * occupancy(situation, device)) / seconds,
          moves.shares[0].bytes >= tuning.least_bytes_of_large_upload};
}

double round_trip_seconds(const DeviceModel &model, std::span<const Touch> touches) {
  double seconds = model.launch_seconds;
  for (const auto &[need, own, indivisible] : touches)
    seconds += double(need.size()) / model.link.upload_rate +
               double(own.size()) / model.link.download_rate;
  return seconds;
}

} // namespace

JobCost job_cost(const Situation &situation, std::span<const Touch> touches,
                 const std::function<double()> &cpu_over_gpu) {
  const std::vector<DeviceModel> &devices = situation.machine.devices;
  const DeviceModel &primary = devices[situation.primary];
  const double on_primary =
      situation.seconds(situation.primary, false).value_or(guess_seconds(situation));
  JobCost result;
  double rate = 0;
  double least = INFINITY;
  for (std::size_t d = 0; d < devices.size(); ++d) {
    std::optional<double> compute = situation.seconds(d, false);
    if (!compute && devices[d].kind == primary.kind) compute = on_primary;
    if (!compute && primary.gpu && devices[d].host_cores != 0) {
      const double ratio = cpu_over_gpu();
      compute = ratio * (on_primary + round_trip_seconds(primary, touches)) +
                devices[d].first_launch_seconds;
      if (ratio < tuning.most_promising_ratio) result.promising |= DeviceSet(1) << d;
      if (ratio < 1) result.favoured |= DeviceSet(1) << d;
    } else if (!compute) {
      result.promising |= DeviceSet(1) << d;
    }
    const bool able = compute && (d == situation.primary || (situation.ready >> d & 1) != 0);
    Demand demand = able ? demand_of(situation, touches, d, *compute) : Demand{INFINITY};
    if (primary.gpu && devices[d].host_cores != 0) demand.seconds *= tuning.crowding;

    result.candidate.demands.push_back(demand);
    rate += 1 / demand.seconds;
    least = std::min(least, demand.seconds);
  }
  result.candidate.gains_from_split = !situation.facts.kernel.reason &&
                                      situation.facts.grid.group_count() > primary.compute_units &&
                                      rate * least > 1.25;
  return result;
}

} // namespace clcl::plan
