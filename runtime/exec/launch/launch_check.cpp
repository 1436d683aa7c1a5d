#include "exec/launch/launch.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {

void check_range(const Launch &launch) {
  const Kernel &kernel = *launch.kernel;
  const auto fail = [&](cl_int code, const std::string &problem) {
    throw Error(code, fmt::format("kernel '{}': {}", kernel.name(), problem));
  };
  const auto &required = kernel.metadata().required_local_size;
  const plan::Index3 local = launch.local.value_or(required.value_or(plan::Index3{1, 1, 1}));
  if (required && local != *required)
    fail(CL_INVALID_WORK_GROUP_SIZE, fmt::format("it requires the local size {} x {} x {}",
                                                 (*required)[0], (*required)[1], (*required)[2]));
  std::uint64_t items = 1;
  for (unsigned d = 0; d < 3; ++d) {
    const std::uint64_t global = launch.global[d];
    if (global == 0)
      fail(CL_INVALID_GLOBAL_WORK_SIZE, fmt::format("the global size is 0 in dimension {}", d));
    if (__builtin_mul_overflow(items, global, &items) || items > INT64_MAX)
      fail(CL_INVALID_GLOBAL_WORK_SIZE, "the global size has more than 2^63 work-items");
    if (launch.offset[d] > UINT64_MAX - global)
      fail(CL_INVALID_GLOBAL_OFFSET, fmt::format("the global offset overflows in dimension {}", d));
    if (local[d] == 0 || global % local[d] != 0)
      fail(CL_INVALID_WORK_GROUP_SIZE,
           fmt::format("the local size {} does not divide the global size {} in dimension {}",
                       local[d], global, d));
  }

  // Some drivers run larger groups than they report if the kernel requires them, so they decide.
  if (required) return;
  const Members &members = kernel.members();
  std::uint64_t largest = 0;
  bool sides_fit = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const DeviceInfo &info = members.device(i).info();
    largest = std::max(largest, info.largest_group);
    sides_fit = sides_fit || std::ranges::equal(local, info.largest_group_sizes, std::less_equal{});
  }
  if (const std::uint64_t size = local[0] * local[1] * local[2]; size > largest || !sides_fit)
    fail(size > largest ? CL_INVALID_WORK_GROUP_SIZE : CL_INVALID_WORK_ITEM_SIZE,
         fmt::format("the local size {} x {} x {} is too large for every device", local[0],
                     local[1], local[2]));
}

} // namespace clcl::exec
