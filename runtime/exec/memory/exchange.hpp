#pragma once

#include "exec/memory/storage.hpp"

#include <list>

namespace clcl::exec {

/// Moves bytes from GPUs to other GPUs through pinned memory, on all of them at once, and leaves
/// the host copies alone. What it does not deliver, because a transfer failed, is still missing
/// afterwards, and `Storage::supply` brings it or names the cause.
///
/// The bytes must be claimed, and it must be used and destroyed under the engine's mutex.
class Exchange {
public:
  /// Takes on what the device lacks of `need` and only other GPUs hold, and returns those bytes.
  /// Nothing may release the mutex between this and `announce`.
  Region add(Storage &storage, Device &device, const Region &need) ENGINE_LOCKED;
  bool empty() const { return deliveries_.empty(); }
  /// Whether the exchange is so small, and its sources so idle, that it is as quick as a launch.
  bool is_quick() const ENGINE_LOCKED;

  /// Has other commands that need the bytes wait for them. Each device then needs a `deliver`.
  void announce() ENGINE_LOCKED;
  /// Enqueues the downloads, each behind the last command that wrote its bytes.
  void start(Lock &lock) ENGINE_LOCKED;
  /// Waits for the downloads, and enqueues on the lane the uploads to its device.
  void deliver(Lock &lock, Lane &lane) ENGINE_LOCKED;

private:
  /// Pinned memory for a range of a storage.
  struct Block {
    Range range;
    std::shared_ptr<std::byte> bytes;
  };
  /// What passes through the host of one storage.
  struct Relay {
    Storage *storage;
    Region region;
    std::vector<Block> blocks = {}; ///< Empty if a download failed.

    const Block &block_of(const Stripes &where) const;
  };
  struct Delivery {
    std::size_t relay;
    Device *device;
    Region region;
    std::optional<Storage::Arrival> arrival = {};
  };

  void download(Lock &lock, Relay &relay) ENGINE_LOCKED;

  std::vector<Relay> relays_;
  std::list<Delivery> deliveries_;
  Fence downloads_;
};

} // namespace clcl::exec
