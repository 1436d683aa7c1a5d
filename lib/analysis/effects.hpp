// What single instructions and built-in calls do to memory.
#pragma once

#include "metadata/program.hpp"

#include <llvm/ADT/SmallVector.h>

namespace llvm {
class Instruction;
class Type;
class Value;
} // namespace llvm

namespace clcl::analysis {

/// Touches `size` bytes at `pointer + index * pitch`. With a `count`, `index` takes that many
/// values from 0 on, `stride` apart.
struct Effect {
  const llvm::Value *pointer = nullptr;
  metadata::AccessKind kind = metadata::AccessKind::Read;
  std::optional<std::uint64_t> size; ///< Absent if anything around the pointer may be touched.
  std::uint8_t width = 0;
  const llvm::Value *index = nullptr;
  const llvm::Value *count = nullptr;
  const llvm::Value *stride = nullptr;
  std::uint64_t pitch = 0;
  metadata::AtomicOp atomic = metadata::AtomicOp::Other;
  bool whole = true;     ///< No byte of the range is left out.
  bool observed = false; ///< An atomic whose old value reaches the program.
  bool is_volatile = false;
  bool stores_pointer = false; ///< The data includes a pointer that may point into a buffer.
};

/// The effects in all address spaces. A call of a function that has a body has none of its own.
llvm::SmallVector<Effect, 2> effects_of(const llvm::Instruction &instruction);

/// Whether Clang made the type for a union. It then shows only one of the members.
bool is_union(const llvm::Type *type);

/// Whether the type is or contains a pointer that may lead into a buffer.
bool holds_pointer(llvm::Type *type);

/// The type of the object at `pointer`, if the instruction that made the pointer tells; or null.
llvm::Type *type_behind(const llvm::Value *pointer);

} // namespace clcl::analysis
