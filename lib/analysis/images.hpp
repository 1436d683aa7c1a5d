// The calls that read and write images.
#pragma once

#include "metadata/program.hpp"

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace clcl::analysis {

struct ImageUse {
  const llvm::Value *image = nullptr;
  metadata::AccessKind kind = metadata::AccessKind::Read;
  const llvm::Value *coordinates = nullptr; ///< Null if it may touch any pixel.
  const llvm::Value *sampler = nullptr;
  unsigned axes = 1;
  bool layered = false; ///< Whether the last axis is an array's index.
};

/// How the instruction uses an image. Absent unless it may touch pixels.
std::optional<ImageUse> image_use(const llvm::Instruction &instruction);

} // namespace clcl::analysis
