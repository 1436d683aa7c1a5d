#pragma once

#include <cstdint>
#include <utility>

namespace clcl::metadata {

/// How many instructions of each kind a kernel has, with its calls expanded and a loop's body
/// counted once. docs/internals/models.md defines the kinds.
struct Counts {
  std::uint64_t instructions = 0;
  std::uint64_t blocks = 0;
  std::uint64_t loads = 0;
  std::uint64_t stores = 0;
  std::uint64_t branches = 0;
  std::uint64_t conditional_branches = 0;
  std::uint64_t control_instructions = 0;
  std::uint64_t int_operations = 0;
  std::uint64_t float_operations = 0;
  std::uint64_t logic_operations = 0;
  std::uint64_t vector_operations = 0;
  std::uint64_t math_functions = 0;
  std::uint64_t atomic_operations = 0;
  std::uint64_t barriers = 0;
};

/// Each count with its key in JSON.
inline constexpr std::pair<const char *, std::uint64_t Counts::*> count_keys[] = {
    {"instructions", &Counts::instructions},
    {"blocks", &Counts::blocks},
    {"loads", &Counts::loads},
    {"stores", &Counts::stores},
    {"branches", &Counts::branches},
    {"conditional_branches", &Counts::conditional_branches},
    {"control_instructions", &Counts::control_instructions},
    {"int_operations", &Counts::int_operations},
    {"float_operations", &Counts::float_operations},
    {"logic_operations", &Counts::logic_operations},
    {"vector_operations", &Counts::vector_operations},
    {"math_functions", &Counts::math_functions},
    {"atomic_operations", &Counts::atomic_operations},
    {"barriers", &Counts::barriers}};

} // namespace clcl::metadata
