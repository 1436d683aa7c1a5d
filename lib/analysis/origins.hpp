#pragma once

#include <llvm/ADT/SmallVector.h>

#include <optional>

namespace llvm {
class Function;
class Value;
} // namespace llvm

namespace clcl::analysis {

/// The address spaces of `spir64`.
enum AddressSpace : unsigned { Private = 0, Global = 1, Constant = 2, Local = 3, Generic = 4 };

/// What a pointer may point into. Errs on the large side.
struct Origins {
  llvm::SmallVector<unsigned, 2> parameters; ///< The kernel's parameters, by index.
  bool unknown = false;                      ///< Any buffer.
  bool other = false;                        ///< Something that is no buffer, or nothing.

  bool may_be_buffer() const { return unknown || !parameters.empty(); }
  /// The parameter, if the pointer can point nowhere else.
  std::optional<unsigned> sole() const {
    if (unknown || other || parameters.size() != 1) return std::nullopt;
    return parameters[0];
  }
};

/// The pointer that `pointer` equals, if it is a mere cast of one; otherwise null.
const llvm::Value *cast_from(const llvm::Value *pointer);

/// For a pointer that is loaded from a private array which holds nothing else and whose address
/// goes nowhere: all that were put there. Otherwise none.
llvm::SmallVector<const llvm::Value *, 4> table_entries(const llvm::Value *pointer);

/// Follows arithmetic, casts, selects, phis and private arrays. The parameters of any function but
/// `kernel`, which may be null, are of unknown origin.
Origins origins_of(const llvm::Value *pointer, const llvm::Function *kernel);

} // namespace clcl::analysis
