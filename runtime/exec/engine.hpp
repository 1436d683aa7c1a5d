#pragma once

#include "exec/devices/fence.hpp"
#include "exec/devices/machine.hpp"
#include "exec/memory/anchors.hpp"
#include "exec/memory/residency.hpp"
#include "exec/output/reporting.hpp"

namespace clcl::exec {

class Fusions;
class JobQueue;

/// What a caller asks of one command, and learns about it. All effects on host memory are
/// complete when the call returns, and later commands see all others.
struct Command {
  /// The caller will wait for this command by itself, while later ones may be running.
  bool awaited = false;
  /// Told when a part of the command ran on a device, before `fence` is reached.
  std::function<void(Interval)> on_device_time = {};
  /// Set if the command belongs on one device, which then does all of it.
  std::optional<std::size_t> device = {};
  /// Such a launch becomes a job if possible, so that launches on different devices overlap even if
  /// their drivers run them inside the enqueue call. It goes to another device if its own refuses.
  bool in_background = false;
  /// A launch that would keep the caller waiting for several devices may do nothing instead.
  bool may_decline = false;
  bool declined = false;
  Fence fence = {};
};

/// Devices that work together. Storages and programs belong to one engine and keep it alive.
class Engine {
public:
  /// A device that cannot be opened is left out with a warning, unless it is the last one.
  Engine(std::span<const cl_device_id> devices, Settings settings);
  ~Engine();

  const Settings &settings() const { return settings_; }
  Recorder &recorder() { return recorder_; }
  std::size_t size() const { return members_.size(); }
  Device &device(std::size_t index) const { return members_[index]->device; }
  Link &link(std::size_t index) const { return members_[index]->link; }
  Residency &residency(std::size_t index) const { return members_[index]->residency; }
  Anchors &anchors(std::size_t index) const { return members_[index]->anchors; }
  Fusions &fusions() const { return *fusions_; }
  const MachineModel &model() const { return model_; }
  /// All devices, from the one that is likely to be the fastest to the slowest.
  std::span<const std::size_t> ranking() const { return ranking_; }
  /// The first of them that has not failed, if there is one.
  Device &lead() const;
  const Birthplace &birthplace() const { return birthplace_; }
  /// Whether the calling thread must neither wait for its commands nor take its locks.
  bool abandoned() const { return birthplace_.inherited() || ActiveCall::abandoned(); }
  /// Held by a command while it reads or changes where data is.
  std::mutex &mutex() { return mutex_; }
  JobQueue &jobs() const { return *jobs_; }

  /// Throws if one of the commands has failed.
  void wait(const Fence &fence) const;
  bool poll(const Fence &fence) const;
  /// The same from what is already known, without asking a driver.
  bool reached(const Fence &fence) const;
  void flush() const;
  /// Waits for every command so far. It throws once for one that has failed.
  void finish() const;

private:
  struct Member {
    Member(std::size_t index, cl_device_id id, const Settings &settings, Recorder &recorder);
    Device device;
    Link link;
    Anchors anchors{device};
    Residency residency;
  };

  Birthplace birthplace_;
  Settings settings_;
  Recorder recorder_;
  MachineModel model_;
  std::vector<std::unique_ptr<Member>> members_;
  std::unique_ptr<Fusions> fusions_;
  std::vector<std::size_t> ranking_;
  std::mutex mutex_;
  std::unique_ptr<JobQueue> jobs_;
  std::optional<Subscription> subscription_;
};

} // namespace clcl::exec
