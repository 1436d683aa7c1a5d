#include "analysis/flatten.hpp"

#include "analysis/effects.hpp"
#include "analysis/origins.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace clcl::analysis {
namespace {

/// In instructions. A function that touches no buffer matters only if it may compute an index.
constexpr std::uint64_t max_flattened_size = 20000;
constexpr std::uint64_t max_helper_size = 400;
constexpr std::uint64_t max_counted_size = std::uint64_t{1} << 40;

/// Finding where the stores to a variable meet can take a walk over all blocks.
bool afford_promotion(std::size_t variables, const llvm::Function &function, Effort &effort) {
  return effort.afford(variables * function.size() * Effort::block);
}

/// Takes time in proportion to where the variable is live, but leaves more phis than LLVM's
/// promotion does. That walks all blocks below each store: for a loop's counter, all later loops.
bool promote_short_lived(llvm::AllocaInst &variable) {
  constexpr unsigned most_uses = 16;
  if (variable.hasNUsesOrMore(most_uses)) return false;
  llvm::SmallVector<llvm::Instruction *, most_uses> uses;
  for (llvm::User *user : variable.users()) {
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(user)) return false;
    uses.push_back(llvm::cast<llvm::Instruction>(user));
  }
  llvm::SSAUpdater updater;
  llvm::LoadAndStorePromoter(uses, updater, variable.getName()).run(uses);
  variable.eraseFromParent();
  return true;
}

bool is_reassigned(const llvm::AllocaInst *variable) {
  const auto stores = [](const llvm::User *user) { return llvm::isa<llvm::StoreInst>(user); };
  return llvm::count_if(variable->users(), stores) > 1;
}

/// Returns how many variables are left in memory.
std::size_t promote_scalars(llvm::Function &function, Effort &effort) {
  std::vector<llvm::AllocaInst *> promotable;
  std::size_t left = 0;
  for (llvm::Instruction &instruction : function.getEntryBlock())
    if (auto *variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      if (llvm::isAllocaPromotable(variable))
        promotable.push_back(variable);
      else
        ++left;
    }
  const std::size_t reassigned = llvm::count_if(promotable, is_reassigned);
  if (!afford_promotion(reassigned, function, effort)) return left + promotable.size();
  constexpr std::size_t many_variables = 64;
  if (reassigned > many_variables)
    std::erase_if(promotable, [](llvm::AllocaInst *variable) {
      return is_reassigned(variable) && promote_short_lived(*variable);
    });
  if (!promotable.empty()) {
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(promotable, dominators);
  }
  return left;
}

/// A pointer to private memory of the same type as at `pointer`, but in no variable.
llvm::Value *detached(llvm::Value *pointer, llvm::Instruction &before) {
  llvm::IRBuilder<> builder(&before);
  llvm::Value *nowhere = llvm::ConstantPointerNull::get(builder.getPtrTy(Private));
  if (llvm::Type *type = type_behind(pointer))
    nowhere = builder.Insert(llvm::GetElementPtrInst::Create(type, nowhere, {builder.getInt64(0)}));
  return builder.CreatePointerBitCastOrAddrSpaceCast(nowhere, pointer->getType());
}

/// SROA would cut a copy between a buffer and a variable down to the fields that are used, and drop
/// loads whose results are not. A driver need do neither, so this keeps them out of its reach.
void shield_accesses(llvm::Function &kernel) {
  const auto in_buffer = [&](llvm::Value *p) { return origins_of(p, &kernel).may_be_buffer(); };
  const auto in_variable = [](llvm::Value *p) {
    return llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(p));
  };
  for (llvm::Instruction &instruction : llvm::instructions(kernel)) {
    if (auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      if (in_buffer(load->getPointerOperand()))
        llvm::IRBuilder<>(load->getNextNode()).CreateFreeze(load);
    } else if (auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
      if (in_variable(copy->getRawSource()) && in_buffer(copy->getRawDest())) {
        copy->setSource(detached(copy->getRawSource(), *copy));
      } else if (in_variable(copy->getRawDest()) && in_buffer(copy->getRawSource())) {
        auto *read =
            llvm::cast<llvm::MemTransferInst>(llvm::IRBuilder<>(copy).Insert(copy->clone()));
        read->setDest(detached(copy->getRawDest(), *read));
        copy->setSource(detached(copy->getRawSource(), *copy));
      }
    }
  }
}

void split_aggregates(llvm::Function &kernel) {
  shield_accesses(kernel);
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::AssumptionAnalysis(); });
  analyses.registerPass([] { return llvm::TargetIRAnalysis(); });
  llvm::SROAPass(llvm::SROAOptions::PreserveCFG).run(kernel, analyses);
}

} // namespace

llvm::Function *defined_callee(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  llvm::Function *callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

std::vector<const llvm::Function *> Flattener::functions_run_by(llvm::Function &kernel) {
  llvm::SetVector<llvm::Function *> functions;
  functions.insert(&kernel);
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (!effort_.afford(summary(*functions[i]).own_size * Effort::instruction)) return {};
    for (const llvm::Instruction &instruction : llvm::instructions(*functions[i]))
      if (llvm::Function *callee = defined_callee(instruction)) functions.insert(callee);
  }
  return {functions.begin(), functions.end()};
}

bool Flattener::worth_inlining(llvm::Function &function) {
  const Summary facts = summary(function);
  return facts.recursion == nullptr && (facts.touches_buffers || facts.size <= max_helper_size);
}

Flattener::Summary Flattener::summary(llvm::Function &function) {
  if (const auto known = summaries_.find(&function); known != summaries_.end())
    return known->second;
  llvm::EliminateUnreachableBlocks(function);
  promote_scalars(function, effort_);
  callers_.insert(&function);
  Summary result;
  for (const llvm::Instruction &instruction : llvm::instructions(function)) {
    ++result.own_size;
    ++result.size;
    ++result.inline_cost;
    for (const Effect &effect : effects_of(instruction))
      result.touches_buffers |= origins_of(effect.pointer, nullptr).may_be_buffer();
    llvm::Function *callee = defined_callee(instruction);
    if (callee == nullptr) continue;
    if (callers_.contains(callee)) {
      result.recursion = &instruction;
      continue;
    }
    const Summary inner = summary(*callee);
    result.size = std::min(result.size + inner.size, max_counted_size);
    if (worth_inlining(*callee))
      result.inline_cost = std::min(result.inline_cost + inner.inline_cost, max_counted_size);
    result.touches_buffers |= inner.touches_buffers;
    if (inner.recursion != nullptr) result.recursion = inner.recursion;
  }
  callers_.erase(&function);
  return summaries_[&function] = result;
}

void Flattener::flatten(llvm::Function &kernel) {
  const Summary facts = summary(kernel);
  const std::uint64_t growth = facts.inline_cost - facts.own_size;
  std::vector<llvm::CallBase *> calls;
  if (growth <= max_flattened_size && effort_.afford(growth * Effort::inlined_instruction))
    for (llvm::Instruction &instruction : llvm::instructions(kernel))
      if (defined_callee(instruction) != nullptr)
        calls.push_back(llvm::cast<llvm::CallBase>(&instruction));
  // From the back, since inlining moves the rest of the call's block.
  while (!calls.empty()) {
    llvm::CallBase *call = calls.back();
    calls.pop_back();
    llvm::Function *callee = defined_callee(*call);
    if (callee == nullptr || !worth_inlining(*callee)) continue;
    llvm::InlineFunctionInfo info;
    llvm::InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr, /*InsertLifetime=*/false);
    calls.insert(calls.end(), info.InlinedCallSites.begin(), info.InlinedCallSites.end());
  }
  llvm::EliminateUnreachableBlocks(kernel);
  const std::size_t left = promote_scalars(kernel, effort_);
  if (left != 0 && afford_promotion(left, kernel, effort_)) split_aggregates(kernel);
  summaries_[&kernel].own_size = kernel.getInstructionCount();
}

} // namespace clcl::analysis
