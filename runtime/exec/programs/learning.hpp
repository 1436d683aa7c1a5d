#pragma once

#include "exec/devices/lane.hpp"
#include "exec/programs/timing_store.hpp"
#include "plan/balance.hpp"

#include <unordered_map>

namespace clcl::exec {

/// Adds measurements to the timings of one launch's shape. Copies may outlive the kernel, and may
/// be used on any thread.
struct TimingSampler {
  std::shared_ptr<TimingStore> store;
  plan::Timings *timings THREAD_SAFETY(pt_guarded_by(timings_mutex)) = nullptr;
  double units = 1;          ///< Of the whole launch.
  plan::DeviceSet twins = 0; ///< The devices like the primary that could share it.

  /// The device ran `part` of the launch's work-groups in `seconds`.
  void device_time(std::size_t device, bool beside, double part, double seconds) const {
    const Lock lock(store->mutex());
    (beside ? timings->beside : timings->alone)[device].add(seconds / (part * units));
    // The work may have changed since the device last ran alone.
    if (beside) timings->alone[device].doubt();
    // The next run then builds in time for a launch like this.
    if (seconds >= plan::tuning.least_seconds_to_compile) store->note_used(twins);
    store->note_change();
  }

  /// Whether the device has been timed too seldom to go by.
  bool lacks(std::size_t device) const {
    const Lock lock(store->mutex());
    return timings->alone[device].samples < 3;
  }

  /// The device ran the whole launch, perhaps `hindered` by others, which is better than no time.
  void job_time(std::size_t device, bool hindered, double seconds) const {
    const Lock lock(store->mutex());
    if (plan::Estimate &estimate = timings->alone[device];
        !hindered || !estimate || seconds / units < estimate.value)
      estimate.add(seconds / units);
    store->note_used(plan::DeviceSet(1) << device);
    store->note_change();
  }
};

/// What `auto` keeps for one kernel. It needs the engine's mutex.
struct Learning {
  std::shared_ptr<TimingStore> store;
  plan::KernelHistory *history THREAD_SAFETY(pt_guarded_by(timings_mutex)) = nullptr;
  plan::Balancer balancer = {};
  /// The parameters that the amount of work depends on.
  std::vector<std::uint32_t> work_parameters = {};

  // The latest launch, so that a repeated one is not sized up again.
  plan::Grid grid = {};
  std::string values = {};
  TimingSampler sampler = {};
  double latest_seconds = 0; ///< As known or guessed.
  std::uint64_t site = 0;    ///< As in `plan::Layout`.
  /// The work of an item in some earlier launches, by a hash of their groups and values.
  std::unordered_map<std::size_t, double> sizes = {};
  std::uint64_t unknown_sizes = 0; ///< The launches that were not found there.
  std::uint64_t launches = 0;
  double seconds = 0; ///< What this process has spent on the launches that were not brief.
  /// How much longer launches may follow the last decision, which was for one device.
  double seconds_settled = 0;

  /// The launch of a first timing that has not come in yet.
  Completion awaited = {};
  /// The devices that are being probed.
  std::shared_ptr<std::atomic<plan::DeviceSet>> probing =
      std::make_shared<std::atomic<plan::DeviceSet>>();
};

} // namespace clcl::exec
