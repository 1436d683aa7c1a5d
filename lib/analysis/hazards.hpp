// What keeps a kernel on one device, whatever its footprints are.
#pragma once

#include "analysis/appends.hpp"
#include "metadata/program.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace clcl::analysis {

struct Place {
  std::string file;
  std::uint32_t line = 0;
};

/// Where the user wrote the instruction, or failing that its function.
Place place_of(const llvm::Instruction &instruction);

/// Whether the instruction runs code that cannot be analysed, and so may do anything.
bool is_opaque(const llvm::Instruction &instruction);

struct Finding {
  std::string reason;
  metadata::Hazard hazard = metadata::Hazard::Other;
};

/// The weightiest reason not to split, with its place. `functions` are all that a kernel runs,
/// itself first, and `recursion` a call that closes a cycle, or null.
std::optional<Finding> find_hazard(std::span<const llvm::Function *const> functions,
                                   const llvm::Instruction *recursion, const Appends &appends);

/// What a kernel does with addresses. `functions` are all that it runs, itself first.
metadata::AddressUse address_use(std::span<const llvm::Function *const> functions);

/// Whether any of a kernel's `functions` calls `printf`.
bool prints(std::span<const llvm::Function *const> functions);

/// Whether a kernel's `functions` may count on one kind of device; see `metadata::Kernel`.
bool relies_on_vendor(std::span<const llvm::Function *const> functions, const Appends &appends);

/// Whether a kernel's `functions` can tell how work-items are grouped.
bool uses_groups(std::span<const llvm::Function *const> functions);

} // namespace clcl::analysis
