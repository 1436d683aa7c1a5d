// The OpenCL C that fusing adds: logical work-items, and the kernel that hands them out.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace clcl::rewrite {

/// The memory for a `local` variable. A physical group runs only one of the kernels, so one
/// variable of each shares a slot.
struct LocalSlot {
  std::uint64_t bytes = 1;
  std::uint64_t alignment = 1;
};

/// How the fused kernel calls one of the two.
struct EntryCall {
  std::string function;
  /// Declarations for the fused kernel's parameters, and their names.
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  bool takes_item = false;
  bool synchronises = false;
  bool uses_local_memory = false;
};

/// What tells the two kernels' names apart.
inline constexpr std::array<std::string_view, 2> side_letters{"a", "b"};

/// The bytes that the fused kernel's parameters take beyond those of the two kernels.
inline constexpr std::uint64_t added_parameter_bytes = 2 * (16 + 16 + 32) + 2 * 4;

/// Whether fusing replaces the built-in. The replacement has the built-in's name after the prefix,
/// and also takes `PREFIXitem`.
bool has_logical_version(std::string_view name, unsigned arguments);

/// Whether the added code may call a built-in of this name.
bool is_used_by_entry(std::string_view name);

/// The declaration of the parameter `PREFIXitem`, which stands for the logical work-item.
std::string declare_item(std::string_view prefix);

/// An expression for the address of a slot, where `PREFIXitem` is in scope.
std::string slot_address(std::size_t slot, std::string_view prefix);

/// Defines the type of `PREFIXitem`, and the replacements of the named built-ins.
std::string define_logical_items(const std::set<std::string> &builtins, std::size_t slots,
                                 std::string_view prefix, unsigned language_version);

/// Defines the kernel `PREFIXfused`, as `metadata::Fusion` describes it.
std::string define_entry(const std::array<EntryCall, 2> &calls, std::span<const LocalSlot> slots,
                         std::string_view prefix);

} // namespace clcl::rewrite
