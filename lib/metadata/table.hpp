#pragma once

#include "metadata/affine.hpp"

#include <cstddef>
#include <map>
#include <mutex>

namespace clcl::metadata {

/// The contents of a buffer from which a kernel loads indices or sizes. Thread-safe.
class Table {
public:
  explicit Table(std::vector<std::byte> bytes);

  /// Unique in the process.
  std::uint64_t serial() const { return serial_; }
  /// The least and the greatest of the integers of `width` bytes whose offsets lie in `offsets` and
  /// equal `phase` modulo `stride`. Those of 4 bytes and more count as signed. Empty if there are
  /// none. Only the first call for a stride and phase reads all of them.
  Interval values(Interval offsets, Wide stride, Wide phase, unsigned width) const;

private:
  using Extremes = std::pair<std::int64_t, std::int64_t>;
  /// Every so many bytes from a first one, an integer of some width.
  using Column = std::array<std::uint64_t, 3>;
  Extremes scan(const Column &column, std::uint64_t begin, std::uint64_t end) const;

  std::vector<std::byte> bytes_;
  std::uint64_t serial_;
  mutable std::mutex mutex_;
  mutable std::map<Column, std::vector<Extremes>> blocks_;
};

} // namespace clcl::metadata
