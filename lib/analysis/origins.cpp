#include "analysis/origins.hpp"

#include "analysis/builtins.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

namespace clcl::analysis {

const llvm::Value *cast_from(const llvm::Value *pointer) {
  if (llvm::isa<llvm::AddrSpaceCastOperator, llvm::BitCastOperator, llvm::FreezeInst>(pointer))
    return llvm::cast<llvm::User>(pointer)->getOperand(0);
  return nullptr;
}

llvm::SmallVector<const llvm::Value *, 4> table_entries(const llvm::Value *pointer) {
  constexpr unsigned most_uses = 128;
  const auto *load = llvm::dyn_cast<llvm::LoadInst>(pointer);
  const llvm::Value *table = load != nullptr ? load->getPointerOperand() : nullptr;
  while (const auto *step = llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(table))
    table = step->getPointerOperand();
  if (!llvm::isa_and_nonnull<llvm::AllocaInst>(table)) return {};
  llvm::SmallVector<const llvm::Value *, 4> entries;
  llvm::SmallVector<const llvm::Value *, 8> places{table};
  for (unsigned uses = 0; !places.empty();) {
    const llvm::Value *place = places.pop_back_val();
    for (const llvm::User *user : place->users()) {
      if (++uses > most_uses) return {};
      const auto *store = llvm::dyn_cast<llvm::StoreInst>(user);
      if (llvm::isa<llvm::GetElementPtrInst>(user))
        places.push_back(user);
      else if (store != nullptr && store->getValueOperand() != place &&
               store->getValueOperand()->getType() == pointer->getType())
        entries.push_back(store->getValueOperand());
      else if (!llvm::isa<llvm::LoadInst>(user) &&
               !llvm::cast<llvm::Instruction>(user)->isLifetimeStartOrEnd())
        return {};
    }
  }
  return entries;
}

Origins origins_of(const llvm::Value *pointer, const llvm::Function *kernel) {
  Origins origins;
  llvm::SmallPtrSet<const llvm::Value *, 8> seen;
  llvm::SmallVector<const llvm::Value *, 8> pending{pointer};
  // Every access of a long chain would otherwise walk all of it.
  constexpr unsigned most_values = 512;
  for (unsigned visited = 0; !pending.empty(); ++visited) {
    if (visited + pending.size() > most_values) {
      origins.unknown = true;
      break;
    }
    const llvm::Value *value = pending.pop_back_val();
    // Only these can close a cycle, multiply the ways, or be counted twice.
    if (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::Argument, llvm::LoadInst>(value) &&
        !seen.insert(value).second)
      continue;
    const unsigned space = value->getType()->getPointerAddressSpace();
    const auto *call = llvm::dyn_cast<llvm::CallBase>(value);
    const auto *parameter = llvm::dyn_cast<llvm::Argument>(value);
    if (space == Private || space == Local ||
        llvm::isa<llvm::GlobalValue, llvm::ConstantData>(value)) {
      origins.other = true;
    } else if (const llvm::Value *source = cast_from(value)) {
      pending.push_back(source);
    } else if (const auto *step = llvm::dyn_cast<llvm::GEPOperator>(value)) {
      // Null plus an integer can be any address.
      if (llvm::isa<llvm::ConstantPointerNull>(step->getPointerOperand())) origins.unknown = true;
      pending.push_back(step->getPointerOperand());
    } else if (const auto *choice = llvm::dyn_cast<llvm::SelectInst>(value)) {
      pending.append({choice->getTrueValue(), choice->getFalseValue()});
    } else if (const auto *phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      pending.append(phi->value_op_begin(), phi->value_op_end());
    } else if (parameter != nullptr && parameter->getParent() == kernel) {
      origins.parameters.push_back(parameter->getArgNo());
    } else if (call != nullptr && builtin_called(*call).value_or(Builtin{}).name == "__to_global") {
      origins.other = true;
      pending.push_back(call->getArgOperand(0));
    } else if (const auto entries = table_entries(value); !entries.empty()) {
      pending.append(entries);
    } else {
      origins.unknown = true;
    }
  }
  llvm::sort(origins.parameters);
  return origins;
}

} // namespace clcl::analysis
