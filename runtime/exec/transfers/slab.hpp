#pragma once

#include "exec/system/host_memory.hpp"

namespace clcl::exec {

/// A box of bytes: `planes` times the same rows, `plane_pitch` bytes apart.
struct Slab {
  Slab(Stripes first, std::uint64_t count = 1, std::uint64_t pitch = 0)
      : rows(first), planes(count), plane_pitch(pitch) {}

  Stripes plane(std::uint64_t index) const {
    return {rows.offset + index * plane_pitch, rows.length, rows.pitch, rows.count};
  }
  std::uint64_t size() const { return rows.size() * planes; }
  Range hull() const { return {rows.offset, plane(planes - 1).end()}; }
  Region region() const { return Region::repeat(Region(rows), plane_pitch, planes); }
  /// A slab of this shape without gaps, from offset 0.
  Slab packed() const { return {{0, rows.length, rows.length, rows.count}, planes, rows.size()}; }
  /// Where a plane lies if the offsets count from `base`.
  template <class Byte> HostRows<Byte> in(Byte *base, std::uint64_t index) const {
    return {base + plane(index).offset, rows.pitch};
  }

  Stripes rows;
  std::uint64_t planes;
  std::uint64_t plane_pitch;
};

constexpr Stripes contiguous(std::uint64_t offset, std::uint64_t size) {
  return {offset, size, size, 1};
}

} // namespace clcl::exec
