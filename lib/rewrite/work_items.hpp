// The work-item functions that answer differently in a chunk, and their replacements.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace clcl::rewrite {

enum class WorkItemFunction { GlobalId, GroupId, NumGroups, GlobalSize, GlobalOffset, LinearId };

/// The `ulong4` parameters that place a chunk in its launch, in the order of a kernel's.
inline constexpr std::array<std::string_view, 3> launch_parameter_names{"first_group", "groups",
                                                                        "offset"};
/// A choice among `launch_parameter_names`, by index.
using LaunchParameters = std::bitset<launch_parameter_names.size()>;

std::optional<WorkItemFunction> find_work_item_function(std::string_view name,
                                                        unsigned parameter_count);

/// The built-in's name. Its replacement has this name after a prefix.
std::string_view name_of(WorkItemFunction function);

/// What the replacement takes after the built-in's arguments.
LaunchParameters needs_of(WorkItemFunction function);

/// `VECTOR PREFIXfirst_group, ...` for the chosen parameters. `vector` names the type `ulong4`.
std::string declare_launch(LaunchParameters chosen, std::string_view prefix,
                           std::string_view vector);

/// `PREFIXfirst_group, ...`: passes the caller's own parameters on.
std::string pass_launch(LaunchParameters chosen, std::string_view prefix);

/// Arguments that make every replacement answer as the built-in does, for a caller without these
/// parameters.
std::string pass_undivided_launch(LaunchParameters chosen, std::string_view prefix,
                                  std::string_view vector);

/// OpenCL C that defines the function `PREFIXname`. `{0}` in the body stands for the prefix.
std::string define_inline(std::string_view type, std::string_view name, std::string_view parameters,
                          std::string_view body, std::string_view prefix,
                          unsigned language_version);

/// OpenCL C that defines the replacements, and if asked what `pass_undivided_launch` calls.
std::string define_replacements(const std::set<WorkItemFunction> &functions, bool undivided,
                                std::string_view prefix, unsigned language_version);

} // namespace clcl::rewrite
