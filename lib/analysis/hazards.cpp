#include "analysis/hazards.hpp"

#include "analysis/addresses.hpp"
#include "analysis/assembly.hpp"
#include "analysis/builtins.hpp"
#include "analysis/effects.hpp"
#include "analysis/origins.hpp"

#include <fmt/core.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace clcl::analysis {
namespace {

using metadata::Hazard;
using SeenValues = llvm::SmallPtrSet<const llvm::Value *, 16>;

/// A variable in `space` that `value` refers to, through constant expressions and initialisers too.
const llvm::GlobalVariable *variable_in(const llvm::Value *value, AddressSpace space,
                                        SeenValues &seen) {
  if (!llvm::isa<llvm::Constant>(value) || llvm::isa<llvm::ConstantData, llvm::Function>(value) ||
      !seen.insert(value).second)
    return nullptr;
  const auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(value);
  if (variable != nullptr && variable->getAddressSpace() == space && !variable->isConstant())
    return variable;
  for (const llvm::Value *operand : llvm::cast<llvm::Constant>(value)->operand_values())
    if (const llvm::GlobalVariable *found = variable_in(operand, space, seen)) return found;
  return nullptr;
}

std::optional<std::string> call_hazard(const llvm::CallBase &call) {
  if (is_opaque(call)) {
    if (call.isInlineAsm()) return "inline assembly";
    const llvm::Function *callee = call.getCalledFunction();
    if (callee == nullptr) return "an indirect call";
    return fmt::format("a call of the undefined function '{}'",
                       llvm::demangle(callee->getName().str()));
  }
  return std::nullopt;
}

std::optional<Finding> hazard_of(const llvm::Instruction &instruction,
                                 const llvm::Function &kernel) {
  if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
    if (std::optional<std::string> what = call_hazard(*call)) return Finding{*what};
  if (const auto leak = address_leak(instruction, kernel)) return Finding{leak->how};
  for (const Effect &effect : effects_of(instruction)) {
    if (!effect.observed && !effect.is_volatile) continue;
    if (effect.pointer->getType()->getPointerAddressSpace() == Constant ||
        !origins_of(effect.pointer, &kernel).may_be_buffer())
      continue;
    if (effect.observed)
      return Finding{"the result of an atomic on global memory is used", Hazard::Communication};
    return Finding{"a volatile access to global memory", Hazard::Communication};
  }
  return std::nullopt;
}

bool is_assembly(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->isInlineAsm();
}

Finding located(const Finding &found, const llvm::Instruction &instruction) {
  const Place place = place_of(instruction);
  return {fmt::format("{} at {}:{}", found.reason, place.file, place.line), found.hazard};
}

} // namespace

Place place_of(const llvm::Instruction &instruction) {
  for (const llvm::Instruction *near = &instruction; near != nullptr; near = near->getNextNode())
    if (const llvm::DILocation *location = near->getDebugLoc().get())
      if (location->getLine() != 0) return {location->getFilename().str(), location->getLine()};
  const llvm::DISubprogram *function = instruction.getFunction()->getSubprogram();
  return function != nullptr ? Place{function->getFilename().str(), function->getLine()} : Place{};
}

bool is_opaque(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  if (const auto *assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
    return !only_computes(assembly->getAsmString()) || holds_pointer(call->getFunctionType()) ||
           llvm::any_of(assembly->ParseConstraints(), [](auto &one) { return one.isIndirect; });
  const llvm::Function *callee = call->getCalledFunction();
  return callee == nullptr ||
         (callee->isDeclaration() && !callee->isIntrinsic() && !builtin_called(*call));
}

std::optional<Finding> find_hazard(std::span<const llvm::Function *const> functions,
                                   const llvm::Instruction *recursion, const Appends &appends) {
  std::optional<Finding> first, mild;
  SeenValues seen;
  for (const llvm::Function *function : functions)
    for (const llvm::Instruction &instruction : llvm::instructions(*function)) {
      for (const llvm::Value *operand : instruction.operand_values())
        if (const llvm::GlobalVariable *variable = variable_in(operand, Global, seen))
          return located(
              {fmt::format("program-scope variable '{}' is used", variable->getName().str()),
               Hazard::ProgramVariable},
              instruction);
      if (first) continue;
      const std::optional<Finding> found = hazard_of(instruction, *functions[0]);
      if (!found || (found->hazard == Hazard::Communication && appends.contains(&instruction)))
        continue;
      if (found->hazard != Hazard::Communication)
        first = located(*found, instruction);
      else if (!mild)
        mild = located(*found, instruction);
    }
  if (!first && recursion != nullptr) return located({"a recursive call"}, *recursion);
  return first ? first : mild;
}

metadata::AddressUse address_use(std::span<const llvm::Function *const> functions) {
  using metadata::AddressUse;
  AddressUse use = AddressUse::None;
  for (const llvm::Function *function : functions)
    for (const llvm::Instruction &instruction : llvm::instructions(*function)) {
      const auto leak = address_leak(instruction, *functions[0]);
      if (leak && leak->lasts) return AddressUse::Stores;
      if (is_opaque(instruction) && may_handle_addresses(llvm::cast<llvm::CallBase>(instruction)))
        use = AddressUse::Unknown;
      // An address that is only compared may be compared with a stored one.
      if (use == AddressUse::None && (leak || makes_pointer_from_data(instruction)))
        use = AddressUse::Follows;
    }
  return use;
}

bool prints(std::span<const llvm::Function *const> functions) {
  return llvm::any_of(functions, [](const llvm::Function *function) {
    return llvm::any_of(llvm::instructions(*function), [](const llvm::Instruction &instruction) {
      return builtin_name(&instruction) == "printf";
    });
  });
}

bool relies_on_vendor(std::span<const llvm::Function *const> functions, const Appends &appends) {
  bool has_barrier = false;
  bool volatile_in_buffer = false;
  for (const llvm::Function *function : functions)
    for (const llvm::Instruction &instruction : llvm::instructions(*function)) {
      if (is_assembly(instruction)) return true;
      if (appends.contains(&instruction)) continue;
      const std::string_view name = builtin_name(&instruction);
      for (const std::string_view start : {"amd_", "arm_", "intel_"})
        if (name.starts_with(start)) return true;
      if (name.find("sub_group") != std::string_view::npos) return true;
      if (name.ends_with("_fence") && name != "get_fence") return true;
      has_barrier = has_barrier || name.ends_with("barrier");
      for (const Effect &effect : effects_of(instruction)) {
        const unsigned space = effect.pointer->getType()->getPointerAddressSpace();
        if (effect.is_volatile && (space == Local || space == Generic)) return true;
        volatile_in_buffer = volatile_in_buffer || (effect.is_volatile && space == Global);
      }
    }
  return volatile_in_buffer && !has_barrier;
}

bool uses_groups(std::span<const llvm::Function *const> functions) {
  SeenValues seen;
  const auto is_local = [&](const llvm::Value *value) {
    const llvm::Type *type = value->getType();
    return (type->isPointerTy() && type->getPointerAddressSpace() == Local) ||
           variable_in(value, Local, seen) != nullptr;
  };
  for (const llvm::Function *function : functions)
    for (const llvm::Instruction &instruction : llvm::instructions(*function)) {
      const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (is_opaque(instruction) || is_assembly(instruction) ||
          llvm::any_of(instruction.operand_values(), is_local) ||
          (call != nullptr && sees_groups(builtin_called(*call).value_or(Builtin{}))))
        return true;
    }
  return false;
}

} // namespace clcl::analysis
