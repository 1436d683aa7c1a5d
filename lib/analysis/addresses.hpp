// Buffer addresses that become data, and data that becomes a pointer.
#pragma once

#include "metadata/program.hpp"

namespace llvm {
class CallBase;
class Function;
class Instruction;
} // namespace llvm

namespace clcl::analysis {

/// A way in which a buffer's address, which differs from device to device, becomes data.
struct AddressLeak {
  const char *how;
  bool lasts; ///< Whether that data may still exist when the launch has ended.
};

/// The instruction belongs to `kernel` or to a function that this runs.
std::optional<AddressLeak> address_leak(const llvm::Instruction &instruction,
                                        const llvm::Function &kernel);

/// Whether the instruction makes a pointer that may lead into a buffer out of data.
bool makes_pointer_from_data(const llvm::Instruction &instruction);

/// For a call of code that cannot be analysed: false if it is assembly too narrow for an address.
bool may_handle_addresses(const llvm::CallBase &opaque);

} // namespace clcl::analysis
