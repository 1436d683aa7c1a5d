// Boost.Compute's algorithms on the first `count` floats of buffers. It is slow to compile, so only
// one file includes it.
#pragma once

#include <clcl/clcl.h>

#include <cstddef>

namespace clcl::bench {

struct BoostCompute {
  /// out = 2 x + 1
  void map() const;
  /// out = x + y
  void zip() const;
  float reduce() const;
  void scan() const;

  cl_command_queue queue;
  cl_mem x, y, out;
  std::size_t count;
};

} // namespace clcl::bench
