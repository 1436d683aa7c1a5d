#include "plan/placement.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace clcl::plan {
namespace {

bool admits(const Station &station, const Demand &demand) {
  if (station.running == 0) return true;
  return station.running < station.queues &&
         (station.load < tuning.most_load || demand.load < tuning.slight_load) &&
         (!demand.uploads || station.uploading < tuning.most_uploading);
}

std::size_t fastest_device(const Candidate &job) {
  return std::ranges::min_element(job.demands, {}, &Demand::seconds) - job.demands.begin();
}

double least_time(const Candidate &job) { return job.demands[fastest_device(job)].seconds; }

class Dealer {
public:
  Dealer(std::span<const Candidate *const> waiting, std::span<const Station> stations)
      : waiting_(waiting), stations_(stations), order_(waiting.size()),
        backlogs_(waiting.size() * stations.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::size_t job) {
      const bool far_end = !stations[fastest_device(*waiting[job])].primary;
      return std::pair(far_end, (far_end ? -1 : 1) * least_time(*waiting[job]));
    });
    for (const Station &station : stations) total_ += station.backlog;
    for (const Candidate *job : waiting) total_ += least_time(*job);
    for (std::size_t device = 0; device < stations.size(); ++device) add_up_backlogs(device);
  }

  std::optional<std::size_t> next_for(std::size_t device) const {
    std::vector<std::size_t> order = order_;
    if (!stations_[device].primary) std::ranges::reverse(order);
    for (const std::size_t job : order) {
      const Demand &demand = waiting_[job]->demands[device];
      if (std::isfinite(demand.seconds) && admits(stations_[device], demand) &&
          !outlasts_all(job) && !sooner_elsewhere(job, device))
        return job;
    }
    return std::nullopt;
  }

  /// Such a job is better split once the others are done.
  bool outlasts_all(std::size_t job) const {
    return waiting_[job]->gains_from_split && 2 * least_time(*waiting_[job]) > 1.5 * total_;
  }

private:
  double finish(std::size_t job, std::size_t device, double backlog) const {
    const Demand &demand = waiting_[job]->demands[device];
    return demand.seconds +
           backlog * (stations_[device].queues > 1 ? std::max(demand.load, tuning.slight_load) : 1);
  }

  void add_up_backlogs(std::size_t device) {
    double backlog = stations_[device].backlog;
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const std::size_t job = order_[stations_[device].primary ? i : order_.size() - 1 - i];
      backlogs_[job * stations_.size() + device] = backlog;
      if (const Demand &demand = waiting_[job]->demands[device];
          demand.seconds <= 2 * least_time(*waiting_[job]))
        backlog += demand.seconds * demand.load;
    }
  }

  bool sooner_elsewhere(std::size_t job, std::size_t device) const {
    const double here = finish(job, device, stations_[device].backlog);
    for (std::size_t other = 0; other < stations_.size(); ++other)
      if (other != device && waiting_[job]->demands[other].seconds < here &&
          finish(job, other, backlogs_[job * stations_.size() + other]) < here)
        return true;
    return false;
  }

  std::span<const Candidate *const> waiting_;
  std::span<const Station> stations_;
  std::vector<std::size_t> order_; ///< From the primary devices' end.
  /// By job and device: the work that the device has, and would take before it came to the job.
  std::vector<double> backlogs_;
  double total_ = 0;
};

} // namespace

std::optional<Placement> place(std::span<const Candidate *const> waiting,
                               std::span<const Station> stations) {
  if (waiting.empty()) return std::nullopt;
  const bool idle = std::ranges::all_of(stations, [](const Station &s) { return s.running == 0; });
  const Candidate &oldest = *waiting[0];
  if (!std::isfinite(least_time(oldest))) return idle ? std::optional(Placement{0}) : std::nullopt;
  if (oldest.overtaken >= tuning.most_overtakes) {
    const std::size_t device = fastest_device(oldest);
    if (!admits(stations[device], oldest.demands[device])) return std::nullopt;
    return Placement{0, device};
  }

  const Dealer dealer(waiting, stations);
  for (const bool primary : {true, false})
    for (std::size_t device = 0; device < stations.size(); ++device)
      if (stations[device].primary == primary && stations[device].running < stations[device].queues)
        if (const auto job = dealer.next_for(device)) return Placement{*job, device};
  return idle ? std::optional(Placement{0}) : std::nullopt;
}

} // namespace clcl::plan
