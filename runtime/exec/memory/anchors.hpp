#pragma once

#include "exec/devices/device.hpp"

#include <unordered_set>

namespace clcl::exec {

class Storage;

/// How surely a kernel has stored a storage's address.
enum class Anchoring : std::uint8_t {
  /// Code that was not analysed had the chance. The storage is evicted last, with a warning.
  Loose,
  /// The analysis saw an address being stored. The storage is never evicted.
  Firm,
};

/// The storages whose addresses on one device may have been stored as data. A later kernel can
/// reach them without having them as arguments, so a launch that may follow an address runs on this
/// device, and counts as reading and writing all of them. That costs it nothing for those that no
/// other memory has used meanwhile. Unless noted, the functions need the engine's mutex.
class Anchors {
public:
  explicit Anchors(Device &device) : device_(device) {}

  Device &device() const { return device_; }
  bool any() const { return count_ != 0; }
  bool any_firm() const { return firm_bytes_ != 0; }
  /// The memory of the device that no eviction can free.
  std::uint64_t firm_bytes() const { return firm_bytes_; }

  /// Makes the device's memory the only holder of every anchored byte, before a launch that may
  /// follow an address. Throws if some cannot be had.
  void recall();
  /// Notes the command of such a launch. It counts as the latest write to every anchored storage.
  void followed(Sequence sequence) { last_follower_ = sequence; }
  Sequence last_follower() const { return last_follower_; }

  // For `Storage`, on any thread.

  void add(const Storage &storage, Anchoring anchoring);
  void remove(Storage &storage, Anchoring anchoring);
  /// Has the next `recall` look at the storage, which another memory or device has used.
  void note_stray(Storage &storage);

private:
  Device &device_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<std::uint64_t> firm_bytes_ = 0;
  std::atomic<Sequence> last_follower_ = 0;
  /// Guards `strays_`, and keeps those storages from being destroyed while they are recalled. It
  /// is recursive because a storage gives up its anchor when it finds that the device has failed.
  std::recursive_mutex mutex_;
  std::unordered_set<Storage *> strays_;
};

} // namespace clcl::exec
