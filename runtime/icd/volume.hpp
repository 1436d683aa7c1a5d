// Boxes of bytes in linear memory, as rectangular and image commands name them.
#pragma once

#include "exec/memory/buffer_commands.hpp"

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

/// Calls `visit` with matching stripes of two volumes of one size, as few as their pitches allow.
void for_each_plane(const Volume &a, const Volume &b,
                    const std::function<void(const plan::Stripes &, const plan::Stripes &)> &visit);

void write_volume(exec::Storage &storage, const Volume &where, const void *data, const Volume &host,
                  exec::Command &command);
void read_volume(exec::Storage &storage, const Volume &where, void *data, const Volume &host);

} // namespace clcl::icd
