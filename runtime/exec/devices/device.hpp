#pragma once

#include "exec/devices/lane.hpp"
#include "exec/drivers/contexts.hpp"

#include <list>

namespace clcl::exec {

/// One member device, with a context of its own and a few lanes. The driver's objects come into
/// being when they are first used. Thread-safe.
class Device {
public:
  /// Unless `side_lanes` says otherwise, only a GPU has more than one lane.
  Device(std::size_t index, DeviceInfo info, bool allow_in_place,
         std::optional<unsigned> side_lanes);
  ~Device();

  std::size_t index() const { return index_; }
  const DeviceInfo &info() const { return info_; }
  /// The device's name for messages, such as "device 1 (NVIDIA H100)".
  std::string label() const;
  const cl_icd_dispatch &cl() const { return cl_; }
  /// The driver's context, opened if need be. If opening throws, the device counts as failed.
  cl_context context() const;
  Owned<cl_command_queue> make_queue(cl_command_queue_properties properties = 0) const;
  /// Whether it is this host's processor, and so can work directly on host memory.
  bool shares_host() const { return shares_host_; }
  /// Whether its kernels work on the host copies of storages.
  bool in_place() const { return in_place_; }

  /// How many lanes it has besides the first.
  unsigned side_lanes() const { return lanes_.size() - 1; }
  /// The lane with this number. Numbers past the last lane wrap around.
  Lane &lane(std::size_t number = 0) {
    return *lanes_[number < lanes_.size() ? number : number % lanes_.size()];
  }
  /// For transfers that run beside the kernels of the numbered lanes. A device without side lanes
  /// gives its only one.
  Lane &upload_lane() { return transfer_lanes_.empty() ? lane() : transfer_lanes_.front(); }
  Lane &download_lane() { return transfer_lanes_.empty() ? lane() : transfer_lanes_.back(); }
  bool has_used_only(const Lane &lane) const { return lanes_in_use_ == 1 && used_[0] == &lane; }
  /// All commands so far that are not known to have done their work.
  Fence issued();
  /// The part of the device that lengthy commands may still be filling.
  double load() const;
  /// Builds programs and does other work that no launch should queue behind.
  Strand &background() { return background_; }

  /// Whether it could not be opened, or a command has failed after it was taken. The device then
  /// takes no more, since its memory is unknown.
  bool failed() const { return failure_ != CL_SUCCESS; }
  void require_sound() const {
    if (failed()) fail(failure_, "a command");
  }

private:
  friend Lane;
  friend Timer;
  [[noreturn]] void fail(cl_int status, std::string_view what) const;
  void note_failure(cl_int status) const;
  void note_use(Lane &lane) REQUIRES(queue_mutex);
  std::span<Lane *const> lanes_in_use() const { return {used_.data(), lanes_in_use_.load()}; }
  bool writes_host_memory();
  /// When a finished command ran, on the host's clock, which the device's is matched to by the
  /// moment that both saw the command queued. Without timers, that is from `enqueued` until now.
  Interval interval_of(cl_event event, Time enqueued);

  std::size_t index_;
  DeviceInfo info_;
  const cl_icd_dispatch &cl_;
  mutable std::once_flag opened_;
  mutable OpenContext context_;
  bool shares_host_ = false;
  bool in_place_ = false;

  mutable std::atomic<cl_int> failure_ = CL_SUCCESS;
  /// Whether the driver made up the times of the last timed kernel. A timed command then runs
  /// alone, with the caller waiting, so that the host's clock can time it.
  std::atomic<bool> lacks_timers_ = false;
  std::atomic<unsigned> waiters_ = 0; ///< The threads that wait for its commands.
  LaneMutexes mutexes_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::list<Lane> transfer_lanes_;
  /// The first `lanes_in_use_` are those that have a queue.
  std::vector<Lane *> used_;
  std::atomic<std::size_t> lanes_in_use_ = 0;
  Strand background_;
};

} // namespace clcl::exec
