// What the tests of the skeletons share. They run on whatever devices are present.
#pragma once

#include "integration/fixture.hpp"

#include <clcl/skeletons.hpp>

#include <algorithm>
#include <numeric>

namespace clcl::test {

/// Over the first `count` devices, or all if there are fewer.
inline Context first_devices(std::size_t count) {
  std::vector<Device> all = devices();
  all.resize(std::min(count, all.size()));
  return Context(all);
}

inline Distribution equal_blocks(const Context &context) {
  return Distribution::block(std::vector<double>(context.devices().size(), 1));
}

template <class T> Vector<T> in_blocks(const std::vector<T> &elements, const Context &context) {
  Vector<T> vector(elements, context);
  vector.set_distribution(equal_blocks(context));
  return vector;
}

template <class C> auto elements_of(const C &container) {
  return std::vector(container.begin(), container.end());
}

/// Small numbers in no order.
inline std::vector<int> scattered(std::size_t count, std::size_t seed = 1) {
  std::vector<int> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = int((i + seed) * 7919 % 101) - 50;
  return values;
}

inline void expect_all_devices_ran(const Context &context, std::string_view kernel) {
  EXPECT_THAT(
      report_of(context, kernel).groups,
      testing::AllOf(testing::SizeIs(context.devices().size()), testing::Each(testing::Gt(0U))))
      << kernel;
}

} // namespace clcl::test
