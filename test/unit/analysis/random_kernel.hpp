// Random kernels, each with an interpreter that shares no code with the analysis.
#pragma once

#include "metadata/footprint.hpp"

#include <functional>
#include <set>
#include <string>

namespace clcl::test {

/// The contents of `data`, which has 64 elements.
constexpr int random_data(std::uint64_t index) { return int(index * 37 % 41) - 8; }

/// A kernel takes this many `global int *`, then `data`, then this many scalars.
inline constexpr unsigned random_buffers = 6;
inline constexpr unsigned random_scalars = 5;

/// One launch. The interpreter fills in the indices that each buffer is touched at.
struct Execution {
  metadata::Grid grid;
  std::array<std::int64_t, random_scalars> scalars{};
  std::array<std::set<std::int64_t>, random_buffers> read, written;
  /// A loop ran too long, so more would have been touched.
  bool cut_short = false;
};

struct RandomKernel {
  std::string source;
  std::function<void(Execution &, const metadata::Box &)> run;
};

/// The same seed gives the same kernel everywhere. It is named `k` followed by the seed.
RandomKernel random_kernel(std::uint64_t seed);

} // namespace clcl::test
