#include "analysis/addresses.hpp"

#include "analysis/effects.hpp"
#include "analysis/origins.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Instructions.h>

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

const char *address_leak(const llvm::Instruction &instruction, const llvm::Function &kernel) {
  for (const Effect &effect : effects_of(instruction))
    if (effect.stores_pointer && outlives_launch(effect.pointer, kernel))
      return "a pointer is stored in global memory";
  const bool converts = llvm::isa<llvm::PtrToIntInst>(instruction) &&
                        origins_of(instruction.getOperand(0), &kernel).may_be_buffer() &&
                        address_escapes(instruction, kernel);
  return converts || puns_pointer(instruction, kernel) ? "a buffer's address is used as a number"
                                                       : nullptr;
}

bool makes_pointer_from_data(const llvm::Instruction &instruction) {
  if (!holds_pointer(instruction.getType())) return false;
  if (const auto *step = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction))
    return llvm::isa<llvm::ConstantPointerNull>(step->getPointerOperand());
  return llvm::isa<llvm::LoadInst, llvm::IntToPtrInst, llvm::AtomicRMWInst,
                   llvm::AtomicCmpXchgInst>(instruction);
}

} // namespace clcl::analysis
