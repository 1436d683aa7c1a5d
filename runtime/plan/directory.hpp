#pragma once

#include "plan/regions.hpp"

#include <optional>

namespace clcl::plan {

/// A place that can hold a copy of a buffer: the host, or the memory of one device.
enum class MemoryId : std::uint32_t { Host = 0 };

constexpr MemoryId memory_of(std::size_t device) { return static_cast<MemoryId>(device + 1); }
constexpr std::size_t device_of(MemoryId memory) { return static_cast<std::size_t>(memory) - 1; }

/// Which bytes of one buffer are up to date in which memory. Bytes that were never written are up
/// to date everywhere, so they never move.
class Directory {
public:
  Directory(std::uint64_t size, std::size_t devices);

  const Region &valid(MemoryId memory) const { return valid_[static_cast<std::size_t>(memory)]; }
  const Region &undefined() const { return undefined_; }
  /// Whether `memory` holds `range` and no other holds any of it.
  bool owns(MemoryId memory, Range range) const;
  /// A memory that holds all of `region`; `preferred` if it does, and otherwise the host first.
  template <class Bytes>
  std::optional<MemoryId> holder(const Bytes &region, MemoryId preferred) const {
    if (valid(preferred).contains(region)) return preferred;
    for (std::size_t i = 0; i < valid_.size(); ++i)
      if (valid_[i].contains(region)) return static_cast<MemoryId>(i);
    return std::nullopt;
  }

  struct Source {
    MemoryId memory;
    Region region;
  };
  /// Where to find `region`, in disjoint parts, the host first. Lost bytes are in no part.
  std::vector<Source> sources(Region region) const;

  /// `memory` has received an up-to-date copy of `region`.
  void copied(MemoryId memory, const Region &region);
  /// `region` has changed in `memory`, which outdates all other copies.
  void written(MemoryId memory, const Region &region);
  /// `memory` no longer holds `region`. Bytes that no other memory holds are lost.
  void discard(MemoryId memory, const Region &region);

private:
  std::vector<Region> valid_;
  Region undefined_;
};

} // namespace clcl::plan
