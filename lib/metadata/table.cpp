#include "metadata/table.hpp"

#include <atomic>
#include <cstring>

namespace clcl::metadata {
namespace {

/// The integers whose extremes are kept as one.
constexpr std::uint64_t block_length = 512;

} // namespace

Table::Table(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {
  static std::atomic<std::uint64_t> last = 0;
  serial_ = ++last;
}

Table::Extremes Table::scan(const Column &column, std::uint64_t begin, std::uint64_t end) const {
  const auto as = [&](auto value) {
    Extremes found{INT64_MAX, INT64_MIN};
    for (std::uint64_t i = begin; i < end; ++i) {
      std::memcpy(&value, &bytes_[column[1] + i * column[0]], sizeof value);
      found = {std::min<std::int64_t>(found.first, value),
               std::max<std::int64_t>(found.second, value)};
    }
    return found;
  };
  switch (column[2]) {
  case 1: return as(std::uint8_t());
  case 2: return as(std::uint16_t());
  case 4: return as(std::int32_t());
  case 8: return as(std::int64_t());
  default: return {INT64_MAX, INT64_MIN};
  }
}

Interval Table::values(Interval offsets, Wide stride, Wide phase, unsigned width) const {
  const Wide last = Wide(bytes_.size()) - width;
  offsets = offsets.meet({0, last});
  phase -= floor_divide(phase, stride) * stride;
  const Interval indices{-floor_divide(phase - offsets.low, stride),
                         floor_divide(offsets.high - phase, stride)};
  if (indices.empty()) return indices;

  const Column column{std::uint64_t(stride), std::uint64_t(phase), width};
  const auto begin = std::uint64_t(indices.low), end = std::uint64_t(indices.high) + 1;
  Interval found{INT64_MAX, INT64_MIN};
  const auto add = [&](Extremes more) { found = found.join({more.first, more.second}); };
  const std::uint64_t first_block = (begin + block_length - 1) / block_length;
  const std::uint64_t end_block = end / block_length;
  if (first_block >= end_block) return add(scan(column, begin, end)), found;

  const std::lock_guard lock(mutex_);
  std::vector<Extremes> &blocks = blocks_[column];
  while (blocks.size() < end_block)
    blocks.push_back(
        scan(column, blocks.size() * block_length, (blocks.size() + 1) * block_length));
  add(scan(column, begin, first_block * block_length));
  for (std::uint64_t i = first_block; i < end_block; ++i) add(blocks[i]);
  add(scan(column, end_block * block_length, end));
  return found;
}

} // namespace clcl::metadata
