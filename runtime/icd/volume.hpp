// Boxes of bytes in linear memory, as rectangular and image commands name them.
#pragma once

#include "exec/transfers/slab.hpp"

namespace clcl::icd {

/// Where a box lies in one buffer, image or host array.
struct Volume {
  std::uint64_t offset = 0;
  plan::Index3 size{}; ///< Bytes, rows and slices.
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;

  static Volume linear(std::uint64_t offset, std::uint64_t bytes) {
    return {offset, {bytes, 1, 1}, bytes, bytes};
  }
  /// From the parameters of a call, where a pitch of 0 means tightly packed. Rejects the call if
  /// they are inconsistent or overflow.
  static Volume from(const std::size_t *origin, const plan::Index3 &size, std::uint64_t row_pitch,
                     std::uint64_t slice_pitch);

  std::uint64_t bytes() const { return size[0] * size[1] * size[2]; }
  std::uint64_t end() const {
    return offset + (size[2] - 1) * slice_pitch + (size[1] - 1) * row_pitch + size[0];
  }
  plan::Region region() const;
};

/// Two volumes of one size, in as few rows and planes as their pitches allow.
std::pair<exec::Slab, exec::Slab> as_slabs(const Volume &a, const Volume &b);

} // namespace clcl::icd
