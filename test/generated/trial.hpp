// One sequence on one plain device and through clcl.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

namespace clcl::test {

/// What a run has to have done at least once. The strategies and "whole" count kernels, and the
/// others launches.
inline constexpr std::array feats{"launches",
                                  "split",
                                  "fused",
                                  "specialised",
                                  "in windows",
                                  "refused",
                                  "split with images",
                                  "whole with images",
                                  "split after linking",
                                  "with stored addresses",
                                  "slice",
                                  "packed",
                                  "append",
                                  "combine",
                                  "diff",
                                  "whole"};
using Tally = std::array<std::uint64_t, feats.size()>;

/// Replays a case under settings and schedules that the seed chooses, and prints those. Throws if
/// a byte differs. It changes the environment, so it needs a process of its own.
Tally run_trial(std::uint64_t seed, const std::filesystem::path &file);

} // namespace clcl::test
