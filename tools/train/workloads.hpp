// Kernels with their buffers and ranges, at any size `n` that is a multiple of 16.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace clcl::train {

/// The number `factor * n^power`.
struct Extent {
  double factor = 1;
  unsigned power = 0;

  std::size_t at(std::size_t n) const;
};
inline constexpr Extent line{1, 1}, square{1, 2};

/// A buffer of floats, or of ints that are less than `index_limit`.
struct Array {
  enum class Use { In, Out, InOut };

  std::string name;
  Use use;
  Extent elements;
  Extent index_limit = {0};

  bool holds_indices() const { return index_limit.factor != 0; }
  std::size_t bytes(std::size_t n) const { return 4 * elements.at(n); }
};

inline Array in(std::string name, Extent elements, Extent index_limit = {0}) {
  return {std::move(name), Array::Use::In, elements, index_limit};
}
inline Array out(std::string name, Extent elements) {
  return {std::move(name), Array::Use::Out, elements};
}
inline Array in_out(std::string name, Extent elements) {
  return {std::move(name), Array::Use::InOut, elements};
}

/// One kernel of a program. It takes its arrays, then `int n` and `float bias`. Its body finds the
/// global ids in `x` and `y`.
struct Workload {
  std::string program;
  std::string kernel;
  std::vector<Array> arrays;
  std::vector<Extent> items;
  std::vector<std::size_t> local;
  std::string body;

  std::string source() const;
  /// `items`, rounded up to whole work-groups.
  std::vector<std::size_t> global(std::size_t n) const;
  std::size_t bytes(std::size_t n) const;
  /// Writes an array's initial contents, which depend only on the arguments. Floats lie between
  /// 0.5 and 1.5.
  void fill(std::size_t array, std::size_t n, std::byte *target) const;
};

std::string source_of(std::span<const Workload> workloads);

/// The 20 programs from which the models learn.
std::span<const Workload> training_set();

/// Programs that training never sees. They only write their outputs, and add `bias` to each.
std::span<const Workload> held_out_set();

} // namespace clcl::train
