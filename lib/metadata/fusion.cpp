#include "metadata/fusion.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::metadata {

std::optional<std::string> find_excess(const Fusion &fusion, std::uint64_t local_bytes,
                                       const DeviceLimits &limits) {
  const auto excess = [](std::uint64_t needed, std::string_view what, std::uint64_t limit) {
    return fmt::format("together they need {} {}, and the device allows {}", needed, what, limit);
  };
  std::uint64_t constants = 0;
  for (const FusedPart &part : fusion.parts)
    constants +=
        std::ranges::count(part.parameters, ParameterKind::ConstantBuffer, &Parameter::kind);
  if (local_bytes > limits.local_bytes)
    return excess(local_bytes, "bytes of local memory", limits.local_bytes);
  if (constants > limits.constant_arguments)
    return excess(constants, "constant arguments", limits.constant_arguments);
  if (fusion.parameter_bytes > limits.parameter_bytes)
    return excess(fusion.parameter_bytes, "bytes of parameters", limits.parameter_bytes);
  return std::nullopt;
}

std::optional<std::string> find_size_conflict(const Fusion &fusion,
                                              std::array<std::uint64_t, 2> sizes) {
  const std::size_t small = sizes[0] < sizes[1] ? 0 : 1;
  if (sizes[0] == sizes[1] || !fusion.parts[small].synchronises) return std::nullopt;
  return fmt::format("'{}' has a barrier or a group function, and its groups of {} work-items are "
                     "smaller than the {} of '{}'",
                     fusion.parts[small].kernel, sizes[small], sizes[1 - small],
                     fusion.parts[1 - small].kernel);
}

} // namespace clcl::metadata
