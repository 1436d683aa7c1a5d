// OpenCL C's built-in functions, as they appear in Clang's IR.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace llvm {
class CallBase;
class Value;
} // namespace llvm

namespace clcl::analysis {

struct Builtin {
  std::string_view name; ///< As in the source.
  // Of the first parameter, or of what it points to:
  std::uint8_t scalar_size = 0; ///< 0 if it is not made of numbers.
  std::uint8_t lanes = 1;
  bool is_integer = false;
  bool is_signed = false;
};

/// The built-in that is called. Absent for an intrinsic and for any function of the user's.
std::optional<Builtin> builtin_called(const llvm::CallBase &call);

/// The name of the built-in that `value` calls. Empty if it is no such call.
std::string_view builtin_name(const llvm::Value *value);

/// Whether the answer or the effect depends on how work-items are grouped.
bool sees_groups(const Builtin &builtin);

} // namespace clcl::analysis
