// What the hand-written baselines share.
#pragma once

#include "support/plain_opencl.hpp"

#include <functional>
#include <string>
#include <vector>

namespace clcl::bench {

struct HandDevice {
  std::string name;
  test::PlainProgram plain;
};

/// The devices of a default clcl context, in its order, each with its own build of `source`.
std::vector<HandDevice> build_on_each_device(const std::string &source);

/// Their names on one line, with equal neighbours counted.
std::string describe(const std::vector<HandDevice> &devices);

/// Calls `work(0)` to `work(count - 1)` on a thread each, since some drivers run a command inside
/// the call that enqueues it. Rethrows a failure.
void in_parallel(std::size_t count, const std::function<void(std::size_t)> &work);

/// Where each share of `total` begins, in proportion to `weights`, and then `total`.
std::vector<std::size_t> divide(std::size_t total, const std::vector<double> &weights);

} // namespace clcl::bench
