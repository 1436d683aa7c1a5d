#pragma once

#include "exec/devices/staging.hpp"
#include "plan/forecast.hpp"

namespace clcl::exec {

/// Up to this size, copying an upload aside costs less than waiting for the device's queue.
inline constexpr std::uint64_t largest_deferred_upload = 64 << 10;

/// Moves bytes between the host and one device's memory, and counts them. Strided bytes travel
/// packed, in rectangular transfers. Thread-safe.
class Link {
public:
  /// Unless told otherwise, it stages for a GPU with memory of its own.
  Link(Device &device, Recorder &recorder, std::optional<bool> staged);

  /// Both begin after the command `after`. This one returns when `from` may change; the device may
  /// still be at work on the returned command.
  Sequence upload(cl_mem buffer, const Stripes &where, Source from, Sequence after);
  /// Returns when the bytes are there.
  void download(cl_mem buffer, const Stripes &where, Target to, Sequence after);

  /// Null if it does not stage.
  Staging *staging() const { return staging_.get(); }
  /// Times a few transfers, which do not count as the program's.
  plan::LinkModel measure();

private:
  bool stages(const Stripes &where, const std::byte *host, Sequence after) const;
  Sequence send(cl_mem buffer, const Stripes &where, Source from, Sequence after);
  void receive(cl_mem buffer, const Stripes &where, Target to, Sequence after);

  Device &device_;
  Recorder &recorder_;
  std::unique_ptr<Staging> staging_;
  std::atomic<unsigned> users_ = 0; ///< The threads that are in a transfer.
};

} // namespace clcl::exec
