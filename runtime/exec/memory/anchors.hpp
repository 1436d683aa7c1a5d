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
/// other memory has used meanwhile.
class Anchors {
public:
  explicit Anchors(Device &device) : device_(device) {}

  Device &device() const { return device_; }
  bool any() const ENGINE_LOCKED { return count_ != 0; }
  bool any_strays() const ENGINE_LOCKED { return !strays_.empty(); }
  bool any_firm() const ENGINE_LOCKED { return firm_bytes_ != 0; }
  /// The memory of the device that no eviction can free.
  std::uint64_t firm_bytes() const ENGINE_LOCKED { return firm_bytes_; }

  /// Makes the device's memory the only holder of every anchored byte, before a launch that may
  /// follow an address. Throws if some cannot be had.
  void recall(Lock &lock, Lane &lane) ENGINE_LOCKED;
  /// Whether `recall` would neither wait for a device nor take long.
  bool recalls_at_once() const ENGINE_LOCKED;
  /// Notes a launch that may follow an address, as the latest write to every anchored storage.
  void followed(Completion completion) ENGINE_LOCKED { followers_.add(completion); }
  const Fence &followers() const ENGINE_LOCKED { return followers_; }

  // For `Storage`.

  void add(const Storage &storage, Anchoring anchoring) ENGINE_LOCKED;
  void remove(Storage &storage, Anchoring anchoring) ENGINE_LOCKED;
  /// Has the next `recall` look at the storage, which another memory or device has used.
  void note_stray(Storage &storage) ENGINE_LOCKED { strays_.insert(&storage); }

private:
  Device &device_;
  std::size_t count_ ENGINE_DATA = 0;
  std::uint64_t firm_bytes_ ENGINE_DATA = 0;
  Fence followers_ ENGINE_DATA;
  std::unordered_set<Storage *> strays_ ENGINE_DATA;
};

} // namespace clcl::exec
