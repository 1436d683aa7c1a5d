// Buffer addresses that become data, and data that becomes a pointer.
#pragma once

#include "metadata/program.hpp"

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace clcl::analysis {

/// How the instruction lets a buffer's address, which differs from device to device, become data.
/// Null if it does not. It belongs to `kernel` or to a function that this runs.
const char *address_leak(const llvm::Instruction &instruction, const llvm::Function &kernel);

/// Whether the instruction makes a pointer that may lead into a buffer out of data.
bool makes_pointer_from_data(const llvm::Instruction &instruction);

} // namespace clcl::analysis
