#pragma once

#include "exec/devices/machine.hpp"
#include "exec/devices/tenancy.hpp"
#include "exec/system/settings.hpp"

namespace clcl::exec {

/// The devices of an engine, and what all its layers share. It exists only as part of an `Engine`.
class Members : public std::enable_shared_from_this<Members> {
public:
  const Settings &settings() const { return settings_; }
  Recorder &recorder() const { return recorder_; }
  std::size_t size() const { return members_.size(); }
  Device &device(std::size_t index) const { return members_[index]->device; }
  Link &link(std::size_t index) const { return members_[index]->link; }
  const MachineModel &model() const { return model_; }
  /// Has the link of a device other than the primary measured if it is a local GPU, and returns
  /// whether it is known. The primary's becomes due, since it would measure slow while in use.
  bool measure_link(std::size_t index);
  bool primary_link_due() const {
    return wants_primary_link_ && model_.assumes_link(primary().index());
  }
  /// Call it while no transfer is running.
  void measure_primary_link() ENGINE_UNLOCKED;
  /// Has later runs start on this device, if it is a GPU like the primary, and in a fast slot.
  void favour(std::size_t index);
  /// Whether the device is a GPU that can exchange bytes with other GPUs.
  bool has_gpu_team(std::size_t index);
  /// False if all devices work on one copy of the data, so that no launch's place affects the next.
  bool has_several_memories() const { return has_several_memories_; }
  /// Whether all devices compute inside the enqueue call.
  bool run_inline() const { return run_inline_; }
  Tenancy &tenancy() { return tenancy_; }
  /// All devices, from the one that is likely to be the fastest to the slowest. The first takes
  /// other processes into account.
  std::span<const std::size_t> ranking() const { return ranking_; }
  /// The first device of `ranking()` that has not failed, if there is one.
  Device &primary() const;
  /// Builds that nothing needs yet, so that no build of a program queues behind them.
  Strand &optional_builds() { return optional_builds_; }
  const Birthplace &birthplace() const { return birthplace_; }

  /// The engine's mutex guards where data is, which commands are pending, and all that planning
  /// keeps. No thread waits for a device or destroys a storage while it holds it.
  Mutex &mutex() const KNOWN_AS(engine_mutex) { return monitor_->mutex(); }
  /// The engine's mutex and its condition, for threads that may outlive the engine.
  const std::shared_ptr<Monitor> &monitor() const { return monitor_; }

protected:
  /// Starts to open the primary. A device that cannot be opened sits out with a warning, unless all
  /// do.
  Members(std::span<const cl_device_id> devices, Settings settings);
  ~Members();

private:
  struct Member {
    Member(std::size_t index, cl_device_id id, const Settings &settings, Recorder &recorder);
    Device device;
    Link link;
  };

  /// Moves to the front of the ranking the GPU to start on.
  void choose_gpu();
  /// The stored favourite, or else one that is chosen by its link. Null if there is none.
  cl_device_id favourite_among(std::span<const Device *const> equals);
  void open_primary();
  /// The bytes a second between the GPU and pinned memory, or 0 if it has failed.
  double slot_rate(const Device &gpu) const;
  /// Waits for all that may still use a member.
  void drain();

  Birthplace birthplace_;
  Settings settings_;
  mutable Recorder recorder_;
  MachineModel model_;
  std::atomic<const Device *> favoured_ = nullptr;
  std::atomic<bool> wants_primary_link_ = false;
  Tenancy tenancy_;
  std::shared_ptr<Monitor> monitor_ = std::make_shared<Monitor>();
  std::vector<std::unique_ptr<Member>> members_;
  std::vector<std::size_t> ranking_;
  bool has_several_memories_ = false, run_inline_ = true;
  Strand optional_builds_{std::clamp(host_cores() / 2, 1U, 4U)};
};

} // namespace clcl::exec
