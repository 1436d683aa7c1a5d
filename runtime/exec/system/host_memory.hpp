// Memory on the host, and copies within it that use all cores.
#pragma once

#include "plan/regions.hpp"

#include <memory>
#include <span>

namespace clcl::exec {

using plan::Range;
using plan::Region;
using plan::Stripes;

/// Zeroed memory, aligned for any OpenCL type. Large blocks cost nothing until they are touched.
std::shared_ptr<std::byte> allocate_host(std::uint64_t size);
/// Like `allocate_host`, but a large block may be one that was released, with its old contents.
std::shared_ptr<std::byte> reuse_host(std::uint64_t size);
/// The machine's memory in bytes.
std::uint64_t host_memory_size();
/// Has the system supply the pages of zeroed memory now, and not when each is first used.
void populate(std::byte *zeros, std::uint64_t size);

/// Smaller blocks are not worth pinning for a GPU.
inline constexpr std::uint64_t least_bytes_to_pin = 128 << 10;

/// Rows in host memory. Their length and number are those of the `Stripes` they go with.
template <class Byte> struct HostRows {
  Byte *data = nullptr;
  std::uint64_t pitch = 0;

  operator HostRows<const Byte>() const { return {data, pitch}; }
};
using Source = HostRows<const std::byte>;
using Target = HostRows<std::byte>;

/// A part of some stripes, and where it starts in them.
struct Block {
  Stripes stripes;
  std::uint64_t row = 0;
  std::uint64_t column = 0;

  template <class Byte> HostRows<Byte> in(HostRows<Byte> rows) const {
    return {rows.data + row * rows.pitch + column, rows.pitch};
  }
};

/// Cuts stripes into blocks of at most `limit` bytes: parts of a row, or several whole rows.
class Blocks {
public:
  Blocks(const Stripes &stripes, std::uint64_t limit);

  std::size_t size() const { return plan::ceil_div(stripes_.count, rows_) * per_row_; }
  Block operator[](std::size_t index) const;

private:
  Stripes stripes_;
  std::uint64_t limit_;
  std::uint64_t rows_;    ///< The rows in one block.
  std::uint64_t per_row_; ///< The blocks in one row.
};

/// Copies rows of the given shape on the calling thread.
void copy_rows(Target to, Source from, const Stripes &shape);

/// Copies rows without filling the caches, for bytes that no core will read soon.
void stream_rows(Target to, Source from, const Stripes &shape);
inline constexpr std::uint64_t larger_than_caches = 32 << 20;

/// Copies rows on as many threads as make it faster.
void copy_in_parallel(Target to, Source from, const Stripes &shape);

/// Repeats `pattern` over the stripes of `base`. Their length is a multiple of its size.
void fill_in_parallel(std::byte *base, const Stripes &where, std::span<const std::byte> pattern);

} // namespace clcl::exec
