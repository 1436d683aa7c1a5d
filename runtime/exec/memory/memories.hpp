#pragma once

#include "exec/devices/members.hpp"
#include "exec/memory/residency.hpp"
#include "plan/loop.hpp"
#include "plan/period.hpp"

namespace clcl::exec {

/// An engine's devices, and what each has allocated. It exists only as part of an `Engine`.
class Memories : public Members {
public:
  Residency &residency(std::size_t index) { return residencies_[index]; }
  Anchors &anchors(std::size_t index) { return residencies_[index].anchors(); }
  /// The `Memories` that `members` is a part of.
  static Memories &of(Members &members) { return static_cast<Memories &>(members); }

  /// The size of the storages that the program has released, and that commands still hold.
  std::atomic<std::uint64_t> orphaned_bytes = 0;
  /// Every launch and transfer notes itself in the journal, and in `recording` if there is one.
  plan::Journal journal ENGINE_DATA;
  plan::Loop *recording ENGINE_DATA = nullptr;
  /// The devices that the program's loop is laid out on, if it is.
  plan::DeviceSet team ENGINE_DATA = 0;

protected:
  Memories(std::span<const cl_device_id> devices, Settings given)
      : Members(devices, std::move(given)) {
    for (std::size_t i = 0; i < size(); ++i)
      residencies_.emplace_back(device(i), settings().device_memory);
  }

private:
  std::deque<Residency> residencies_;
};

} // namespace clcl::exec
