// Sets of bytes in a buffer. A strided set costs the same however many stripes it has.
#pragma once

#include <cstdint>
#include <vector>

namespace clcl::metadata {

/// The bytes from `begin` up to `end`.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }
  bool operator==(const Range &) const = default;
};

/// `count` rows of `length` bytes, `pitch` bytes apart. With one row, `pitch` equals `length`.
struct Stripes {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::uint64_t pitch = 0;
  std::uint64_t count = 1;

  std::uint64_t size() const { return length * count; }
  std::uint64_t end() const { return offset + (count - 1) * pitch + length; }
  bool operator==(const Stripes &) const = default;
};

/// A set of byte offsets below 2^62. All operations are exact.
///
/// It is a sorted list of bands, each of them solid or filled with a repeating pattern. Combining
/// bands of one period costs the size of their patterns. Different periods are brought to their
/// least common multiple, which at worst costs one step a stripe.
class Region {
public:
  Region() = default;
  Region(Range range);
  explicit Region(const Stripes &stripes);

  /// `count` copies of `pattern`, `pitch` bytes apart. They may overlap or interleave. Costs one
  /// step for each contiguous run in `pattern`, whatever `count` is.
  static Region repeat(const Region &pattern, std::uint64_t pitch, std::uint64_t count);

  bool empty() const { return bands_.empty(); }
  /// The number of bytes.
  std::uint64_t size() const;
  /// The smallest range that contains the region.
  Range hull() const;
  /// Whether any part is stored as a repeating pattern.
  bool strided() const;
  /// The number of ranges stored: what an operation on the region costs.
  std::size_t complexity() const;
  /// The number of bands, which unlike `complexity` is known at once.
  std::size_t bands() const { return bands_.size(); }
  bool contains(Range range) const {
    return (bands_.size() == 1 && bands_[0].period == 0 && bands_[0].range.begin <= range.begin &&
            range.end <= bands_[0].range.end) ||
           count_within(range) == (range.empty() ? 0 : range.size());
  }
  bool contains(const Region &other) const;
  bool intersects(const Region &other) const;

  /// The region with the gaps of its strided parts filled.
  Region coarse() const;
  /// The region without its strided parts.
  Region solid() const;
  Region shifted(std::uint64_t distance) const;
  /// Disjoint pieces that make up the region. In order if the region is not strided.
  std::vector<Stripes> stripes() const;

  Region &operator|=(const Region &other);
  Region &operator-=(const Region &other);
  friend Region operator&(const Region &a, const Region &b);
  friend Region operator-(const Region &a, const Region &b);
  friend Region operator|(Region a, const Region &b) { return a |= b; }
  friend bool operator==(const Region &a, const Region &b) {
    return a.contains(b) && b.contains(a);
  }

  /// The bytes of `range` whose offset modulo `period` lies in `pattern`, or all of them if
  /// `period` is 0. The first and the last byte of `range` are always among them.
  struct Band {
    Range range;
    std::uint64_t period = 0;
    std::vector<Range> pattern;
  };

private:
  enum class Operation : std::uint8_t { Union, Intersection, Difference };
  static Region combine(const Region &a, const Region &b, Operation operation, Range window);
  std::uint64_t count_within(Range range) const;
  void update(const Region &other, Operation operation);

  std::vector<Band> bands_;
};

} // namespace clcl::metadata
