#include "analysis/float_sums.hpp"

#include "analysis/builtins.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace clcl::analysis {
namespace {

constexpr const char *sum_mark = "clcl.float_sum";
/// Such a loop is a few lines, and looking at a long one for each exchange would take quadratic
/// time.
constexpr std::size_t most_sum_blocks = 8, most_old_values = 32;

bool calls_atomic(const llvm::Value *value, std::string_view verb) {
  const std::string_view name = builtin_name(value);
  return name.starts_with("atom") && name.substr(name.find('_') + 1) == verb;
}

llvm::Value *bits_behind(llvm::Value *value) {
  while (auto *cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

/// Whether two values are equal because they are computed alike from the same parts.
bool computed_alike(const llvm::Value *a, const llvm::Value *b, unsigned depth = 4) {
  if (a == b) return true;
  const auto *left = llvm::dyn_cast<llvm::Instruction>(a);
  const auto *right = llvm::dyn_cast<llvm::Instruction>(b);
  if (depth == 0 || right == nullptr ||
      !llvm::isa_and_nonnull<llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator>(left) ||
      !left->isSameOperationAs(right))
    return false;
  for (unsigned i = 0; i < left->getNumOperands(); ++i)
    if (!computed_alike(left->getOperand(i), right->getOperand(i), depth - 1)) return false;
  return true;
}

class FloatSum {
public:
  FloatSum(llvm::CallBase &exchange, const llvm::Loop &loop)
      : exchange_(exchange), loop_(loop), expected_(bits_behind(exchange.getArgOperand(1))),
        sum_(llvm::dyn_cast<llvm::Instruction>(bits_behind(exchange.getArgOperand(2)))) {}

  void mark_if_sound() {
    if (!adds_to_expected() || !refreshes_expected() || !retries_until_exchanged() ||
        !collect_old_values() || !hides_retries())
      return;
    for (llvm::Instruction *old : old_values_)
      if (old == &exchange_ || only_fetches(old))
        old->setMetadata(sum_mark, llvm::MDNode::get(old->getContext(), {}));
  }

private:
  /// Whether it gives the value that the exchange is about, and changes nothing.
  bool only_fetches(const llvm::Instruction *fetch) const {
    if (!llvm::isa<llvm::LoadInst>(fetch)) {
      if (!calls_atomic(fetch, "add") && !calls_atomic(fetch, "or")) return false;
      const auto *operand = llvm::dyn_cast<llvm::ConstantInt>(fetch->getOperand(1));
      if (operand == nullptr || !operand->isZero()) return false;
    }
    return !fetch->getType()->isVectorTy() &&
           computed_alike(fetch->getOperand(0), exchange_.getArgOperand(0));
  }

  /// Whether each retry expects what the memory has held lately, and so does not wait for one
  /// value.
  bool refreshes_expected() const {
    const auto fresh = [&](llvm::Value *value) {
      const auto *source = llvm::dyn_cast<llvm::Instruction>(bits_behind(value));
      return source != nullptr && loop_.contains(source) &&
             (source == &exchange_ || only_fetches(source));
    };
    const auto *carried = llvm::dyn_cast<llvm::PHINode>(expected_);
    if (carried == nullptr) return fresh(expected_);
    return carried->getParent() == loop_.getHeader() &&
           llvm::all_of(carried->incoming_values(), [&](const llvm::Use &value) {
             return !loop_.contains(carried->getIncomingBlock(value)) || fresh(value);
           });
  }

  bool adds_to_expected() const {
    if (sum_ == nullptr || (!sum_->getType()->isFloatTy() && !sum_->getType()->isDoubleTy()))
      return false;
    const auto is_expected = [&](unsigned i) {
      return bits_behind(sum_->getOperand(i)) == expected_;
    };
    if (sum_->getOpcode() == llvm::Instruction::FAdd) return is_expected(0) || is_expected(1);
    if (sum_->getOpcode() == llvm::Instruction::FSub) return is_expected(0);
    const auto *fused = llvm::dyn_cast<llvm::IntrinsicInst>(sum_);
    return fused != nullptr && fused->getIntrinsicID() == llvm::Intrinsic::fmuladd &&
           is_expected(2);
  }

  /// Whether the loop's one exit is taken just when the exchange has found what it expected.
  bool retries_until_exchanged() {
    const llvm::BasicBlock *last = loop_.getExitingBlock();
    const auto *branch =
        last != nullptr ? llvm::dyn_cast<llvm::BranchInst>(last->getTerminator()) : nullptr;
    test_ = branch != nullptr && branch->isConditional()
                ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition())
                : nullptr;
    if (test_ == nullptr || !test_->isEquality() || !test_->hasOneUse()) return false;
    const std::array sides{bits_behind(test_->getOperand(0)), bits_behind(test_->getOperand(1))};
    return llvm::is_contained(sides, &exchange_) && llvm::is_contained(sides, expected_) &&
           !loop_.contains(
               branch->getSuccessor(test_->getPredicate() == llvm::CmpInst::ICMP_EQ ? 0 : 1));
  }

  /// Follows the values that the memory has held, and returns whether they serve only the loop.
  bool collect_old_values() {
    old_values_.insert(&exchange_);
    const auto add = [&](llvm::Value *value) {
      auto *instruction = llvm::dyn_cast<llvm::Instruction>(value);
      if (instruction != nullptr) old_values_.insert(instruction);
      return instruction != nullptr || llvm::isa<llvm::ConstantData>(value);
    };
    if (!add(expected_)) return false;
    unsigned terms = 0;
    for (std::size_t i = 0; i < old_values_.size(); ++i) {
      llvm::Instruction *old = old_values_[i];
      const bool passes_on = llvm::isa<llvm::PHINode, llvm::BitCastInst>(old);
      if (i == most_old_values || (passes_on ? !llvm::all_of(old->operand_values(), add)
                                             : old != &exchange_ && !only_fetches(old)))
        return false;
      for (llvm::User *user : old->users()) {
        // Flattening keeps loads alive through these.
        if (llvm::isa<llvm::FreezeInst>(user) && user->use_empty()) continue;
        terms += user == sum_ ? 1 : 0;
        if (user != sum_ && user != test_ && user != &exchange_ &&
            !(llvm::isa<llvm::PHINode, llvm::BitCastInst>(user) && add(user)))
          return false;
      }
    }
    return terms <= 1 && feeds_only_exchange(*sum_);
  }

  bool feeds_only_exchange(const llvm::Value &value) const {
    return llvm::all_of(value.users(), [&](const llvm::User *user) {
      return user == &exchange_ ||
             (llvm::isa<llvm::BitCastInst>(user) && feeds_only_exchange(*user));
    });
  }

  /// Whether nothing shows how often the loop has gone round.
  bool hides_retries() const {
    for (llvm::BasicBlock *block : loop_.blocks())
      for (llvm::Instruction &instruction : *block) {
        const bool carried = block == loop_.getHeader() && llvm::isa<llvm::PHINode>(instruction);
        const bool acts = instruction.mayWriteToMemory() && !instruction.isLifetimeStartOrEnd();
        if ((carried || acts) && !old_values_.contains(&instruction) &&
            !(carried && instruction.use_empty()))
          return false;
      }
    return true;
  }

  llvm::CallBase &exchange_;
  const llvm::Loop &loop_;
  llvm::Value *expected_;
  llvm::Instruction *sum_;
  const llvm::ICmpInst *test_ = nullptr;
  llvm::SetVector<llvm::Instruction *> old_values_;
};

} // namespace

void mark_float_sums(llvm::Function &kernel) {
  std::optional<llvm::LoopInfo> loops;
  for (llvm::Instruction &instruction : llvm::instructions(kernel)) {
    if (!calls_atomic(&instruction, "cmpxchg")) continue;
    if (!loops) loops.emplace(llvm::DominatorTree(kernel));
    if (const llvm::Loop *loop = loops->getLoopFor(instruction.getParent());
        loop != nullptr && loop->getNumBlocks() <= most_sum_blocks)
      FloatSum(llvm::cast<llvm::CallBase>(instruction), *loop).mark_if_sound();
  }
}

bool is_in_float_sum(const llvm::Instruction &instruction) {
  return instruction.hasMetadataOtherThanDebugLoc() && instruction.hasMetadata(sum_mark);
}

} // namespace clcl::analysis
