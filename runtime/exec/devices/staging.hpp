#pragma once

#include "exec/devices/driver_memory.hpp"
#include "exec/system/block_pool.hpp"
#include "exec/system/settings.hpp"

#include <map>

namespace clcl::exec {

/// Transfers through pinned buffers. A driver copies ordinary memory into such a buffer on one
/// thread, which is several times slower than the bus; here every core does, each with a queue of
/// its own. These channels are made when a transfer first needs them. Thread-safe.
class Staging {
public:
  /// The process pins no more memory once it has `budget` bytes of it.
  Staging(const Device &device, std::uint64_t budget);

  /// `upload` and `download` return when the transfer is complete. They wait for no lane, and copy
  /// nothing on the host if its memory is pinned.
  void upload(DriverMemory buffer, const Stripes &where, Source from);
  void download(DriverMemory buffer, const Stripes &where, Target to);

  /// Host memory that the device reaches at full speed by itself. It is
  /// ordinary memory if the budget is spent or the driver refuses.
  std::shared_ptr<std::byte> pin(std::uint64_t size);
  /// Like `pin` for brief use: it reuses memory, and costs next to nothing.
  std::shared_ptr<std::byte> scratch(std::uint64_t size);
  /// Pins the caller's memory for as long as the result lives. Null if that is not possible.
  std::shared_ptr<void> pin_in_place(std::byte *start, std::uint64_t size);
  bool is_pinned(const std::byte *address) const;
  bool pins_in_place() const { return registers_ || device_.shares_host(); }

private:
  /// Shared with pinned memory, which may outlive the `Staging`.
  struct State {
    Mutex mutex;
    std::map<const std::byte *, const std::byte *>
        starts GUARDED_BY(mutex); ///< Of pinned memory, by end.
  };
  /// Null past the budget. Otherwise the bytes count as pinned while the result lives.
  std::shared_ptr<void> reserve(std::uint64_t size) const;
  /// Makes `is_pinned` true of the bytes while the result lives, which keeps `owner` alive.
  std::shared_ptr<std::byte> enlist(std::byte *start, std::uint64_t size,
                                    std::shared_ptr<void> owner);
  std::shared_ptr<std::byte> map_pinned(std::uint64_t size);
  /// Calls `move` with a queue that is its own meanwhile, and throws unless it returns success.
  void on_channel(const std::function<cl_int(cl_command_queue)> &move);
  void for_each_block(const Stripes &where,
                      const std::function<cl_int(cl_command_queue, const Block &, Target)> &move);

  const Device &device_;
  const std::uint64_t budget_;
  const unsigned channels_; ///< The most that there may be.
  const bool registers_; ///< Whether the driver pins the memory of a `CL_MEM_USE_HOST_PTR` buffer.
  BlockPool blocks_;
  const std::shared_ptr<State> state_ = std::make_shared<State>();
  std::condition_variable freed_;
  std::vector<Owned<cl_command_queue>> free_ GUARDED_BY(state_->mutex);
  unsigned made_ GUARDED_BY(state_->mutex) = 0;
  std::shared_ptr<std::byte>
      slab_ GUARDED_BY(state_->mutex); ///< The block that small pieces of scratch are cut from.
  std::uint64_t slab_used_ GUARDED_BY(state_->mutex) = 0;
};

} // namespace clcl::exec
