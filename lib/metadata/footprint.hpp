// Evaluates a kernel's accesses for a box of work-groups, with the real values of one launch.
#pragma once

#include "metadata/program.hpp"
#include "metadata/region.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace clcl::metadata {

class Table;

using Index3 = std::array<std::uint64_t, 3>;

/// The index space of a whole launch. Unused dimensions have one group of one work-item.
struct Grid {
  unsigned dimensions = 1;
  Index3 groups{1, 1, 1};
  Index3 local{1, 1, 1};
  Index3 offset{};

  std::uint64_t group_count() const { return groups[0] * groups[1] * groups[2]; }
  std::uint64_t group_size() const { return local[0] * local[1] * local[2]; }
  bool operator==(const Grid &) const = default;
};

/// The work-groups from `first` up to `first + count` in each dimension. Never empty.
struct Box {
  Index3 first{};
  Index3 count{1, 1, 1};

  bool operator==(const Box &) const = default;
};

/// What evaluation needs of one argument.
struct Argument {
  std::span<const std::byte> value; ///< The bytes of a `Value`, `ImageSize` or sampler's flags.
  std::uint64_t buffer_size = 0;    ///< The size of a buffer or image; 0 for a null pointer.
  bool changes = false; ///< Whether the launch may write any of its bytes, through any argument.
  /// A buffer's contents, if they are known and do not change.
  std::shared_ptr<const Table> table = {};
};

/// The bytes of one buffer or image argument that a box touches, clipped to the buffer.
struct Footprint {
  Region may_read;   ///< Errs on the large side. Includes what atomics touch.
  Region may_write;  ///< Errs on the large side. Includes what atomics touch.
  Region must_write; ///< Errs on the small side. Plain stores only.
};

/// One footprint for each parameter; those of other kinds than buffers and images are empty. The
/// cost does not depend on the sizes of the box or the buffers. Safe to call from several threads.
std::vector<Footprint> evaluate(const Kernel &kernel, const Grid &grid,
                                std::span<const Argument> arguments, const Box &box);

/// For an access that has a `slot`, as offsets into its argument. The increment has one row, which
/// is the counter. A store has a row for each value of the counter, from 0 up to where its guards
/// or its buffer end the list. Absent if the launch does not make it as regular as that.
std::optional<Stripes> slots_of(const Kernel &kernel, const Grid &grid,
                                std::span<const Argument> arguments, const Access &access);

/// A rough count of the operations that an average work-item runs, at least 1. Only its ratio
/// between launches of one kernel means anything.
double estimate_work(const Kernel &kernel, const Grid &grid, std::span<const Argument> arguments);

/// The parameters on whose `value` the results of the functions above can depend, ascending.
struct Dependencies {
  std::vector<std::uint32_t> of_footprints;
  std::vector<std::uint32_t> of_work;
};
Dependencies dependencies(const Kernel &kernel);

/// A buffer parameter whose `table` can narrow the footprints of those in `narrows`.
struct Lookup {
  std::uint32_t parameter = 0;
  std::vector<std::uint32_t> narrows;
};
std::vector<Lookup> lookups(const Kernel &kernel);

} // namespace clcl::metadata
