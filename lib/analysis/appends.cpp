#include "analysis/appends.hpp"

#include "analysis/builtins.hpp"
#include "analysis/effects.hpp"
#include "analysis/origins.hpp"
#include "analysis/translator.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace clcl::analysis {
namespace {

/// Bound the search, since appending takes few instructions and a kernel has few lists.
constexpr std::size_t most_dependent_instructions = 512, most_increments = 16;

bool is_increment(const llvm::Instruction &instruction) {
  const std::string_view name = builtin_name(&instruction);
  if (name == "atomic_inc" || name == "atom_inc") return true;
  const auto *step =
      name == "atomic_add" || name == "atom_add" || name.starts_with("atomic_fetch_add")
          ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1))
          : nullptr;
  return step != nullptr && step->isOne();
}

/// Whether the result is linear in the operands, short of wrapping at 32 bits, or is a condition.
bool is_linear(const llvm::Instruction &instruction) {
  using llvm::Instruction;
  const auto is_flag = [](const llvm::Value *value) { return value->getType()->isIntegerTy(1); };
  switch (instruction.getOpcode()) {
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor: return is_flag(&instruction);
  case Instruction::Trunc: return instruction.getType()->isIntegerTy(32);
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::Shl:
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::ICmp:
  case Instruction::GetElementPtr:
  case Instruction::AddrSpaceCast: return true;
  default: return builtin_name(&instruction) == "mad24" || builtin_name(&instruction) == "mul24";
  }
}

/// What depends on the result of one increment, by its value or through branches.
class Dependents {
public:
  Dependents(const llvm::Instruction &increment, const llvm::PostDominatorTree &joins)
      : joins_(joins) {
    values_.insert(&increment);
  }

  /// The stores whose addresses do. Absent if anything else could show the result.
  std::optional<llvm::SmallVector<const llvm::Instruction *>> stores() {
    // NOLINTNEXTLINE(modernize-loop-convert): following a value adds to the list
    for (std::size_t i = 0; i < values_.size(); ++i)
      for (const llvm::User *user : values_[i]->users())
        if (!follow(*llvm::cast<llvm::Instruction>(user), values_[i]) ||
            values_.size() + governed_.size() > most_dependent_instructions)
          return std::nullopt;
    for (const llvm::BasicBlock *block : governed_)
      for (const llvm::Instruction &instruction : *block)
        if (!stores_.contains(&instruction) && !is_silent(instruction)) return std::nullopt;
    return llvm::to_vector(stores_);
  }

private:
  static bool is_silent(const llvm::Instruction &instruction) {
    const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr) return !instruction.mayWriteToMemory();
    if (llvm::isa<llvm::DbgInfoIntrinsic>(call) || call->isLifetimeStartOrEnd()) return true;
    return call->onlyReadsMemory() && !call->isInlineAsm() &&
           builtin_name(call).find("group_") == std::string_view::npos;
  }

  bool follow(const llvm::Instruction &user, const llvm::Value *value) {
    if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(user)) return govern(*user.getParent());
    if (llvm::isa<llvm::PHINode>(user) || is_linear(user)) return values_.insert(&user), true;
    const llvm::Instruction *store = &user;
    const auto effects = effects_of(*store);
    if (effects.empty() || effects.back().kind != metadata::AccessKind::Write) return false;
    const Effect &write = effects.back();
    stores_.insert(store);
    return write.size && write.whole && write.count == nullptr &&
           (write.pointer == value || write.index == value) &&
           llvm::count(user.operand_values(), value) == 1 &&
           (llvm::isa<llvm::StoreInst, llvm::MemIntrinsic>(store) ||
            builtin_name(store).starts_with("vstore"));
  }

  /// Adds the blocks whose running a branch decides, and the values that it chooses.
  bool govern(const llvm::BasicBlock &branch) {
    const llvm::DomTreeNode *join = joins_.getNode(&branch)->getIDom();
    const llvm::BasicBlock *end = join != nullptr ? join->getBlock() : nullptr;
    if (end == nullptr) return false;
    for (const llvm::PHINode &phi : end->phis()) values_.insert(&phi);
    llvm::SmallSetVector<const llvm::BasicBlock *, 8> blocks;
    blocks.insert(&branch);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      for (const llvm::BasicBlock *next : llvm::successors(blocks[i])) {
        if (next == &branch || blocks.size() > most_dependent_instructions) return false;
        if (next != end && blocks.insert(next)) governed_.insert(next);
      }
    return true;
  }

  const llvm::PostDominatorTree &joins_;
  llvm::SetVector<const llvm::Instruction *> values_, stores_;
  llvm::SetVector<const llvm::BasicBlock *> governed_;
};

/// Whether it is the same for all work-items, except through `slot`.
bool is_uniform(ExprId id, ExprId slot, const Builder &builder) {
  return llvm::all_of(builder.parts_of({&id, 1}), [&](ExprId part) {
    const Op op = builder.node(part).op;
    return part == slot || !(is_id(op) || is_data(op) || op == Op::Counter || uses_floats(op));
  });
}

bool stores_constant(const llvm::Instruction *instruction) {
  const auto *store = llvm::dyn_cast<llvm::StoreInst>(instruction);
  return store != nullptr && llvm::isa<llvm::Constant>(store->getValueOperand());
}

} // namespace

Appends find_appends(llvm::Function &kernel, Translator &translator, Builder &builder) {
  Appends found;
  std::optional<llvm::PostDominatorTree> joins;
  std::size_t increments = 0;
  for (const llvm::Instruction &increment : llvm::instructions(kernel)) {
    if (increment.use_empty() || !is_increment(increment) ||
        increment.getOperand(0)->getType()->getPointerAddressSpace() == Local)
      continue;
    if (++increments > most_increments) break;
    if (!joins) joins.emplace(kernel);
    const ExprId slot = translator.value(&increment);
    const auto is_fixed = [&](const llvm::Value *pointer) {
      return origins_of(pointer, &kernel).sole() &&
             is_uniform(translator.value(pointer), slot, builder);
    };
    const auto stores = Dependents(increment, *joins).stores();
    if (!stores || !is_fixed(increment.getOperand(0))) continue;
    if (!stores->empty() && llvm::all_of(*stores, stores_constant)) continue;

    const std::vector<ExprId> &before = translator.guards(increment.getParent()).conditions;
    Appends own{{&increment, {slot}}};
    const auto follows = [&](const llvm::Instruction *store) {
      const Effect write = effects_of(*store).back();
      const auto &[conditions, exact] = translator.guards(store->getParent());
      const auto [end, extra] = std::ranges::mismatch(before, conditions);
      own[store] = {slot, {extra, conditions.end()}};
      return exact && end == before.end() && is_fixed(write.pointer) &&
             (write.index == nullptr || is_uniform(translator.value(write.index), slot, builder)) &&
             translator.loop_around(store->getParent()) ==
                 translator.loop_around(increment.getParent()) &&
             llvm::all_of(own[store].guards,
                          [&](ExprId guard) { return is_uniform(guard, slot, builder); });
    };
    if (llvm::all_of(*stores, follows)) found.merge(own);
  }
  return found;
}

} // namespace clcl::analysis
