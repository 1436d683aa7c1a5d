#include "analysis/counts.hpp"

#include "analysis/builtins.hpp"
#include "analysis/effects.hpp"
#include "analysis/flatten.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace clcl::analysis {
namespace {

using metadata::Counts;

/// Calls that nest deeply multiply the counts.
constexpr std::uint64_t largest_count = std::uint64_t{1} << 40;

/// Whether it only informs the compiler. The flattener adds the freezes.
bool is_annotation(const llvm::Instruction &instruction) {
  const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return llvm::isa<llvm::FreezeInst>(instruction) ||
         (intrinsic != nullptr && intrinsic->isAssumeLikeIntrinsic());
}

bool involves(const llvm::Instruction &instruction, bool (llvm::Type::*test)() const) {
  return (instruction.getType()->*test)() ||
         llvm::any_of(instruction.operands(),
                      [&](const llvm::Use &use) { return (use->getType()->*test)(); });
}

void count_arithmetic(const llvm::Instruction &instruction, Counts &counts) {
  ++(involves(instruction, &llvm::Type::isFPOrFPVectorTy) ? counts.float_operations
                                                          : counts.int_operations);
}

void count_builtin(const llvm::CallBase &call, const Builtin &builtin, Counts &counts) {
  const auto is_a = [&](std::initializer_list<std::string_view> families) {
    return llvm::any_of(families, [&](auto family) { return builtin.name.starts_with(family); });
  };
  if (builtin.name.ends_with("barrier"))
    ++counts.barriers;
  else if (is_a({"read_image"}))
    ++counts.loads;
  else if (is_a({"write_image"}))
    ++counts.stores;
  else if (is_a({"convert_"}))
    count_arithmetic(call, counts);
  else if (!is_a({"get_", "vload", "vstore", "atom", "async_", "work_group_", "sub_group_",
                  "shuffle", "printf", "__"}) &&
           !call.getType()->isVoidTy())
    ++counts.math_functions;
}

void count_operation(const llvm::Instruction &instruction, Counts &counts) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (const auto builtin = call != nullptr ? builtin_called(*call) : std::nullopt) {
    count_builtin(*call, *builtin, counts);
  } else if (instruction.isBitwiseLogicOp() || instruction.isShift()) {
    ++counts.logic_operations;
  } else if (llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::CastInst,
                       llvm::GetElementPtrInst>(instruction) ||
             (llvm::isa<llvm::IntrinsicInst>(instruction) && !instruction.getType()->isVoidTy())) {
    count_arithmetic(instruction, counts);
  } else if (instruction.isTerminator() ||
             llvm::isa<llvm::PHINode, llvm::SelectInst>(instruction)) {
    ++counts.control_instructions;
    counts.branches += llvm::isa<llvm::BranchInst, llvm::SwitchInst>(instruction);
    counts.conditional_branches += instruction.isTerminator() && instruction.getNumSuccessors() > 1;
  }
}

Counts count_function(const llvm::Function &function, KnownCounts &known) {
  // A function that is still being counted has zeros here.
  if (const auto [entry, fresh] = known.try_emplace(&function); !fresh) return entry->second;
  Counts counts{.blocks = function.size()};
  for (const llvm::Instruction &instruction : llvm::instructions(function)) {
    if (is_annotation(instruction)) continue;
    ++counts.instructions;
    if (const llvm::Function *callee = defined_callee(instruction)) {
      ++counts.control_instructions;
      const Counts inner = count_function(*callee, known);
      for (const auto &[key, count] : metadata::count_keys)
        counts.*count = std::min(counts.*count + inner.*count, largest_count);
      continue;
    }
    count_operation(instruction, counts);
    counts.vector_operations += involves(instruction, &llvm::Type::isVectorTy);
    const auto effects = effects_of(instruction);
    const auto has = [&](metadata::AccessKind kind) {
      return llvm::any_of(effects, [&](const Effect &effect) { return effect.kind == kind; });
    };
    counts.loads += has(metadata::AccessKind::Read);
    counts.stores += has(metadata::AccessKind::Write);
    counts.atomic_operations += has(metadata::AccessKind::Atomic);
  }
  return known[&function] = counts;
}

} // namespace

metadata::Counts count_instructions(const llvm::Function &kernel, KnownCounts &known) {
  // Another kernel may have called it before it was flattened.
  known.erase(&kernel);
  return count_function(kernel, known);
}

} // namespace clcl::analysis
