#include "analysis/images.hpp"

#include "analysis/builtins.hpp"

#include <llvm/IR/InstrTypes.h>

namespace clcl::analysis {

std::optional<ImageUse> image_use(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const std::optional<Builtin> builtin = call != nullptr ? builtin_called(*call) : std::nullopt;
  if (!builtin || builtin->name.starts_with("get_image")) return std::nullopt;
  const llvm::StringRef type = call->getCalledFunction()->getName().split("ocl_image").second;
  if (type.empty()) return std::nullopt;

  const llvm::StringRef name = builtin->name;
  const bool writes = name.contains("write");
  ImageUse use{*llvm::find_if(
                   call->args(),
                   [](const llvm::Value *argument) { return argument->getType()->isPointerTy(); }),
               writes ? metadata::AccessKind::Write : metadata::AccessKind::Read};
  if (!name.startswith("read_image") && !name.startswith("write_image")) return use;
  if (call->getArgOperand(1)->getType()->isPointerTy()) use.sampler = call->getArgOperand(1);
  // A further argument names a level of detail or a sample.
  if (call->arg_size() != (writes || use.sampler != nullptr ? 3 : 2)) return use;
  use.coordinates = call->getArgOperand(use.sampler != nullptr ? 2 : 1);
  use.layered = type.drop_front(2).startswith("_array");
  use.axes = type[0] - '0' + (use.layered ? 1 : 0);
  return use;
}

} // namespace clcl::analysis
