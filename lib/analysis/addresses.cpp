#include "analysis/addresses.hpp"

#include "analysis/effects.hpp"
#include "analysis/origins.hpp"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace clcl::analysis {
namespace {

/// Every buffer and slice origin is aligned to the largest built-in type on a full-profile device.
constexpr std::uint64_t base_alignment = 128;

/// Whether `user` computes the same from an address wherever the buffer lies.
bool hides_address(const llvm::User &user, const llvm::Function &kernel) {
  const auto *operation = llvm::dyn_cast<llvm::BinaryOperator>(&user);
  if (operation == nullptr) return llvm::isa<llvm::IntToPtrInst>(user);
  if (const auto *constant = llvm::dyn_cast<llvm::ConstantInt>(operation->getOperand(1))) {
    const std::uint64_t value = constant->getLimitedValue();
    if (operation->getOpcode() == llvm::Instruction::And) return value < base_alignment;
    return operation->getOpcode() == llvm::Instruction::URem && value != 0 &&
           base_alignment % value == 0;
  }
  const auto buffer = [&](unsigned i) -> std::optional<unsigned> {
    const auto *cast = llvm::dyn_cast<llvm::PtrToIntInst>(operation->getOperand(i));
    return cast != nullptr ? origins_of(cast->getOperand(0), &kernel).sole() : std::nullopt;
  };
  return operation->getOpcode() == llvm::Instruction::Sub && buffer(0) && buffer(0) == buffer(1);
}

bool address_escapes(const llvm::Value &address, const llvm::Function &kernel, unsigned depth = 0) {
  return llvm::any_of(address.users(), [&](const llvm::User *user) {
    if (hides_address(*user, kernel)) return false;
    const auto *sum = llvm::dyn_cast<llvm::BinaryOperator>(user);
    const bool moves = sum != nullptr && sum->getOpcode() == llvm::Instruction::Add;
    return !moves || depth == 4 || address_escapes(*sum, kernel, depth + 1);
  });
}

/// Whether `value`, and all that `passes_on` derives from it, has only users that are `harmless`.
/// Past a bound on the work, the answer is no.
template <class PassesOn, class Harmless>
bool all_uses(const llvm::Value &value, PassesOn passes_on, Harmless harmless) {
  constexpr unsigned most_uses = 512;
  llvm::SmallPtrSet<const llvm::Value *, 16> seen;
  llvm::SmallVector<const llvm::Value *, 16> pending{&value};
  for (unsigned uses = 0; !pending.empty();)
    for (const llvm::Use &use : pending.pop_back_val()->uses()) {
      if (++uses > most_uses) return false;
      if (!passes_on(*use.getUser())) {
        if (!harmless(use)) return false;
      } else if (seen.insert(use.getUser()).second) {
        pending.push_back(use.getUser());
      }
    }
  return true;
}

/// Whether the number, and all that is computed from it, only decides branches or becomes a
/// pointer.
bool is_transient(const llvm::Value &number) {
  return all_uses(
      number,
      [](const llvm::User &user) {
        return llvm::isa<llvm::BinaryOperator, llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst,
                         llvm::FreezeInst, llvm::PHINode, llvm::SelectInst>(user);
      },
      [](const llvm::Use &use) {
        return llvm::isa<llvm::ICmpInst, llvm::IntToPtrInst, llvm::SwitchInst>(use.getUser());
      });
}

/// Whether every access to the memory at `pointer` is known, and the kind that `suspect` picks
/// moves nothing but pointers.
template <class Suspect> bool moves_only_pointers(const llvm::Value *pointer) {
  const llvm::Value *object = llvm::getUnderlyingObject(pointer);
  const auto derives = [](const llvm::User &user) {
    return llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator, llvm::PHINode,
                     llvm::SelectInst>(user);
  };
  const auto harmless = [](const llvm::Use &use) {
    auto *access = llvm::dyn_cast<llvm::Instruction>(use.getUser());
    if (access == nullptr) return false;
    if (access->isLifetimeStartOrEnd() || llvm::isa<llvm::MemSetInst>(access)) return true;
    return llvm::getLoadStorePointerOperand(access) == use.get() &&
           (!llvm::isa<Suspect>(access) || llvm::getLoadStoreType(access)->isPointerTy());
  };
  return llvm::isa<llvm::AllocaInst, llvm::GlobalVariable, llvm::Argument>(object) &&
         all_uses(*object, derives, harmless);
}

bool is_only_pointers(llvm::Type *type) {
  if (type->subtypes().empty()) return holds_pointer(type);
  return llvm::all_of(type->subtypes(), is_only_pointers);
}

/// Whether the object's first bytes are declared as a pointer, and as nothing else.
bool starts_with_pointer(llvm::Type *type) {
  if (type->isPointerTy()) return true;
  return !is_union(type) && !type->subtypes().empty() &&
         starts_with_pointer(type->getContainedType(0));
}

/// Whether a variable that could not be promoted turns a pointer into a number: a pointer is stored
/// where a number or a union is declared, or a number is loaded from an array of pointers.
bool puns_pointer(const llvm::Instruction &instruction, const llvm::Function &kernel) {
  if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    const llvm::Value *data = store->getValueOperand();
    llvm::Type *declared = type_behind(store->getPointerOperand());
    // A step over bytes is what is left of any access once its variable has been cut up.
    return data->getType()->isPointerTy() && declared != nullptr && !declared->isIntegerTy(8) &&
           !starts_with_pointer(declared) && origins_of(data, &kernel).may_be_buffer();
  }
  const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr || load->getType()->isPointerTy()) return false;
  const llvm::Value *object = llvm::getUnderlyingObject(load->getPointerOperand());
  return llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(object) &&
         is_only_pointers(type_behind(object));
}

/// Whether what is stored at `pointer` may still be there when the launch has ended.
bool outlives_launch(const llvm::Value *pointer, const llvm::Function &kernel) {
  const auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(pointer));
  return pointer->getType()->getPointerAddressSpace() == Global ||
         (variable != nullptr && variable->getAddressSpace() == Global) ||
         origins_of(pointer, &kernel).may_be_buffer();
}

} // namespace

std::optional<AddressLeak> address_leak(const llvm::Instruction &instruction,
                                        const llvm::Function &kernel) {
  for (const Effect &effect : effects_of(instruction)) {
    if (!effect.stores_pointer) continue;
    if (outlives_launch(effect.pointer, kernel))
      return AddressLeak{"a pointer is stored in global memory", true};
    if (effect.pointer->getType()->getPointerAddressSpace() == Local &&
        !moves_only_pointers<llvm::LoadInst>(effect.pointer))
      return AddressLeak{"a pointer in local memory may be copied as data", true};
  }
  constexpr const char *as_number = "a buffer's address is used as a number";
  if (llvm::isa<llvm::PtrToIntInst>(instruction) &&
      origins_of(instruction.getOperand(0), &kernel).may_be_buffer() &&
      address_escapes(instruction, kernel))
    return AddressLeak{as_number, !is_transient(instruction)};
  if (puns_pointer(instruction, kernel)) return AddressLeak{as_number, true};
  return std::nullopt;
}

bool makes_pointer_from_data(const llvm::Instruction &instruction) {
  if (!holds_pointer(instruction.getType())) return false;
  if (const auto *step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return llvm::isa<llvm::ConstantPointerNull>(step->getPointerOperand());
  // A private table gives back the pointers that were put in, whose makers have their own turn.
  if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
    return !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(load->getPointerOperand())) ||
           !moves_only_pointers<llvm::StoreInst>(load->getPointerOperand());
  return llvm::isa<llvm::IntToPtrInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

bool may_handle_addresses(const llvm::CallBase &opaque) {
  const auto is_wide = [](llvm::Type *type) {
    return holds_pointer(type) || type->isIntOrIntVectorTy(64) || type->isAggregateType();
  };
  return !opaque.isInlineAsm() || is_wide(opaque.getType()) ||
         llvm::any_of(opaque.getFunctionType()->params(), is_wide);
}

} // namespace clcl::analysis
