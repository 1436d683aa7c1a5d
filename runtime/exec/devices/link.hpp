#pragma once

#include "exec/devices/staging.hpp"
#include "plan/forecast.hpp"

namespace clcl::exec {

/// Moves bytes between the host and one device's memory, and counts them. Strided bytes travel
/// packed, in rectangular transfers. Each transfer begins after the fence `after`, whose lanes
/// belong to the device. Thread-safe.
class Link {
public:
  /// Unless the settings say otherwise, it stages for a GPU with memory of its own.
  Link(Device &device, Recorder &recorder, const Settings &settings);

  /// Uploads, and returns when `from` may change. The returned command may still be running.
  Completion upload(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                    const Fence &after) ENGINE_UNLOCKED;
  /// Whether an `upload` of this size never waits for the device.
  bool uploads_at_once(std::uint64_t size) const;
  /// Enqueues an upload. `from` must not change until the returned command has finished.
  Completion start_upload(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                          const Fence &after, Watch watch);

  /// Downloads and waits for the bytes. It uses `idle` unless it can go right behind `after`.
  void download(Lane &idle, DriverMemory buffer, const Stripes &where, Target to,
                const Fence &after) ENGINE_UNLOCKED;
  /// Whether `start_download` is allowed, and as fast as `download`.
  bool can_start_download(const Stripes &where, const std::byte *to) const;
  /// Enqueues a download. The bytes are there when a wait for the returned command is over.
  Completion start_download(Lane &lane, DriverMemory buffer, const Stripes &where, Target to,
                            const Fence &after, Watch watch);
  /// Like `start_download`, for memory from any link's `pinned_scratch`.
  Completion start_direct_download(Lane &lane, DriverMemory buffer, const Stripes &where, Target to,
                                   const Fence &after, Watch watch);

  /// Whether the device takes part in an `Exchange`.
  bool relays() const { return device_.info().is_local_gpu() && !device_.info().runs_inline; }
  /// Like `scratch`, and pinned for a GPU on a bus even if the link does not stage.
  std::shared_ptr<std::byte> pinned_scratch(std::uint64_t size);
  /// Memory of any contents from which `start_upload` is as fast as it can be.
  std::shared_ptr<std::byte> scratch(std::uint64_t size);
  /// Whether the device reaches these bytes of the host at full speed by itself.
  bool is_pinned(const std::byte *address) const {
    return staging_ && staging_->is_pinned(address);
  }
  /// The link's staging, or null if it does not stage.
  Staging *staging() const { return staging_; }
  /// Times a few transfers, which do not count as the program's, and corrects `model` by them.
  plan::LinkModel measure(plan::LinkModel model);

private:
  bool stages(const Stripes &where) const;
  /// Counts a transfer that is too small to stage, and says whether enough have come for scratch.
  bool repays_pinning(std::uint64_t size);
  /// The present if a transfer on `lane` after `after` can be timed from now, and else 0: its time
  /// would include that of earlier commands. If it is staged, this does its wait for `after`.
  Time start_timing(const Lane &lane, const Stripes &where, const Fence &after) const;
  Completion send(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                  const Fence &after);
  void receive(Lane &idle, DriverMemory buffer, const Stripes &where, Target to,
               const Fence &after);
  /// Whether a read into this memory goes through scratch.
  bool bounces(const std::byte *to) const;
  template <class Host>
  Completion enqueue(Lane &lane, DriverMemory buffer, const Stripes &where, Host host, Watch watch);
  /// Counts a transfer that has not run yet, and has it timed for a trace.
  void record_later(Activity::Kind kind, std::uint64_t size, Watch &watch);

  Device &device_;
  Recorder &recorder_;
  std::unique_ptr<Staging> pinning_;
  Staging *staging_ = nullptr; ///< `pinning_`, if ordinary transfers go through it.
  std::atomic<std::uint64_t> unstaged_bytes_ = 0; ///< As counted by `repays_pinning`.
};

} // namespace clcl::exec
