#include "icd/volume.hpp"

#include "icd/object.hpp"

namespace clcl::icd {

Volume Volume::from(const std::size_t *origin, const plan::Index3 &size, std::uint64_t row_pitch,
                    std::uint64_t slice_pitch) {
  require(origin != nullptr && size[0] != 0 && size[1] != 0 && size[2] != 0, CL_INVALID_VALUE);
  // Floating point cannot wrap, and is exact for all sizes below this bound.
  constexpr double beyond_any_memory = 0x1p50;
  if (row_pitch == 0) row_pitch = size[0];
  require(row_pitch >= size[0] && double(row_pitch) * double(size[1]) < beyond_any_memory,
          CL_INVALID_VALUE);
  if (slice_pitch == 0) slice_pitch = row_pitch * size[1];
  require(slice_pitch >= row_pitch * size[1], CL_INVALID_VALUE);
  require((double(origin[2]) + double(size[2])) * double(slice_pitch) +
                  double(origin[1]) * double(row_pitch) + double(origin[0]) <
              beyond_any_memory,
          CL_INVALID_VALUE);
  return {origin[2] * slice_pitch + origin[1] * row_pitch + origin[0], size, row_pitch,
          slice_pitch};
}

plan::Region Volume::region() const {
  return plan::Region::repeat(plan::Region(plan::Stripes{offset, size[0], row_pitch, size[1]}),
                              slice_pitch, size[2]);
}

std::pair<exec::Slab, exec::Slab> as_slabs(const Volume &a, const Volume &b) {
  struct Level {
    std::uint64_t count, pitch_a, pitch_b;
  };
  // Join each dimension to the one below it where both volumes are continuous.
  std::array<Level, 3> levels{{{a.size[0], 1, 1}, {1, 0, 0}, {1, 0, 0}}};
  std::size_t top = 0;
  for (const Level &level : {Level{a.size[1], a.row_pitch, b.row_pitch},
                             Level{a.size[2], a.slice_pitch, b.slice_pitch}}) {
    Level &below = levels[top];
    if (level.count == 1 || (level.pitch_a == below.count * below.pitch_a &&
                             level.pitch_b == below.count * below.pitch_b))
      below.count *= level.count;
    else
      levels[++top] = level;
  }
  const auto &[row, rows, planes] = levels;
  return {{{a.offset, row.count, top > 0 ? rows.pitch_a : row.count, rows.count},
           planes.count,
           planes.pitch_a},
          {{b.offset, row.count, top > 0 ? rows.pitch_b : row.count, rows.count},
           planes.count,
           planes.pitch_b}};
}

} // namespace clcl::icd
