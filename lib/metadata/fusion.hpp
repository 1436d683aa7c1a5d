// What the JSON beside a fused kernel holds: all that a host needs to launch it.
#pragma once

#include "metadata/program.hpp"

#include <string_view>

namespace clcl::metadata {

/// One of the two kernels in a fused one.
struct FusedPart {
  std::string kernel;
  /// The `digest` of the file that it came from, and what a driver would need to build that alone.
  std::string input_digest;
  std::vector<std::string> build_options;
  std::vector<Parameter> parameters;
  std::optional<std::array<std::uint64_t, 3>> required_local_size;
  /// It has a barrier or a group function, so its groups must not be the smaller ones.
  bool synchronises = false;
  /// A `return` may come before a barrier. All of a group's work-items must then take it or none,
  /// as OpenCL demands, even on a GPU that forgives this in the kernel by itself.
  bool returns_before_barrier = false;
  bool prints = false;
};

/// The fused kernel takes, for each part in turn:
///  - that part's parameters;
///  - `uint4`: its number of work-groups in x, y and z, at most `most_fused_groups` in all;
///  - `uint4`: its local size in x, y and z, and its number of dimensions in w;
///  - `ulong4`: its global offset.
/// Unused dimensions have size 1 and offset 0. Two `uint` follow, r and M: of every M consecutive
/// physical groups, the first r run the first part. It is launched in one dimension at offset
/// zero, with more than r and at most `most_fused_groups` groups, each as large as the larger of
/// the parts' groups.
struct Fusion {
  /// The `digest` of the fused source that this describes.
  std::string source_digest;
  std::vector<std::string> build_options;
  std::vector<DeviceMacro> device_macros;
  std::string kernel;
  std::uint64_t local_bytes = 0; ///< Declared, without that of arguments.
  std::uint64_t parameter_bytes = 0;
  std::array<FusedPart, 2> parts;
};

/// A second kernel has this after its name. It is the same without the loop over logical groups, so
/// each needs a physical group of its own; compilers optimise the parts' own loops better there.
inline constexpr std::string_view once_suffix = "_once";

inline constexpr std::uint64_t most_fused_groups = INT32_MAX;

struct DeviceLimits {
  std::uint64_t local_bytes = UINT64_MAX;
  std::uint64_t constant_arguments = UINT64_MAX;
  std::uint64_t parameter_bytes = UINT64_MAX;
};

/// Which of the limits the kernel passes, if any, when it needs `local_bytes` in all.
std::optional<std::string> find_excess(const Fusion &fusion, std::uint64_t local_bytes,
                                       const DeviceLimits &limits);

/// Why the parts cannot run together in groups of these numbers of work-items, if they cannot.
std::optional<std::string> find_size_conflict(const Fusion &fusion,
                                              std::array<std::uint64_t, 2> sizes);

std::string to_json(const Fusion &fusion);

/// Throws `FormatError`.
Fusion fusion_from_json(std::string_view text);

} // namespace clcl::metadata
