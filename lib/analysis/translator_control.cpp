#include "analysis/translator.hpp"

#include <llvm/IR/Instructions.h>

namespace clcl::analysis {
namespace {

constexpr std::size_t max_guards = 48;
constexpr unsigned max_ways = 64;

} // namespace

bool Translator::is_back_edge(const llvm::BasicBlock *from, const llvm::BasicBlock *to) const {
  return loop_info_.isLoopHeader(to) && loop_info_.getLoopFor(to)->contains(from);
}

ExprId Translator::edge_condition(const llvm::BasicBlock *from, const llvm::BasicBlock *to) {
  if (from->getUniqueSuccessor() != nullptr) return builder_.constant(1, 1);
  if (const auto *branch = llvm::dyn_cast<llvm::BranchInst>(from->getTerminator())) {
    const ExprId condition = value(branch->getCondition());
    return branch->getSuccessor(0) == to ? condition : builder_.negation(condition);
  }
  const auto *choice = llvm::dyn_cast<llvm::SwitchInst>(from->getTerminator());
  if (choice == nullptr || choice->getNumCases() > max_ways ||
      choice->getCondition()->getType()->getIntegerBitWidth() > 64)
    return builder_.unknown(1);
  const ExprId key = value(choice->getCondition());
  const bool by_default = choice->getDefaultDest() == to;
  ExprId matched = builder_.constant(0, 1);
  for (const auto &entry : choice->cases())
    if ((entry.getCaseSuccessor() == to) != by_default)
      matched = builder_.binary(Op::Or, matched,
                                builder_.binary(Op::Eq, key, value(entry.getCaseValue())));
  return by_default ? builder_.negation(matched) : matched;
}

/// What it takes to get from `top`, which dominates `from`, along the edge to `to`. Clears `exact`
/// if that may not suffice.
std::vector<ExprId> Translator::way(const llvm::BasicBlock *top, const llvm::BasicBlock *from,
                                    const llvm::BasicBlock *to, bool &exact) {
  const ExprId edge = edge_condition(from, to);
  const Guards &before = guards(from);
  exact = exact && before.exact;
  std::vector<ExprId> conditions(before.conditions.begin() + std::ssize(guards(top).conditions),
                                 before.conditions.end());
  builder_.add_conjuncts(edge, conditions);
  return conditions;
}

/// The value of the path whose conditions from `depth` on hold. Without `otherwise`, one does.
ExprId Translator::decide(std::vector<Path> paths, std::size_t depth,
                          std::optional<ExprId> otherwise) {
  if (paths.empty()) return *otherwise;
  effort_.spend(paths.size() * Effort::expression);
  const ExprId first_value = paths[0].value;
  const auto agrees = [&](const Path &path) { return path.value == first_value; };
  if (paths[0].conditions.size() <= depth || (!otherwise && llvm::all_of(paths, agrees)))
    return first_value;

  const ExprId test = paths[0].conditions[depth];
  const ExprId contrary = builder_.negation(test);
  const auto starts_with = [&](const Path &path, ExprId condition) {
    return depth < path.conditions.size() && path.conditions[depth] == condition;
  };
  std::vector<Path> yes;
  std::vector<Path> no;
  for (const Path &path : paths) {
    if (starts_with(path, test))
      yes.push_back(path);
    else if (starts_with(path, contrary))
      no.push_back(path);
  }
  if (yes.size() + no.size() == paths.size()) {
    const ExprId taken = decide(std::move(yes), depth + 1, otherwise);
    if (no.empty() && !otherwise) return taken;
    return builder_.select(test, taken, decide(std::move(no), depth + 1, otherwise));
  }
  ExprId all = test;
  for (const ExprId condition : llvm::drop_begin(paths[0].conditions, depth + 1))
    all = builder_.binary(Op::And, all, condition);
  paths.erase(paths.begin());
  return builder_.select(all, first_value, decide(std::move(paths), depth, otherwise));
}

/// Whether every run that gets to `from` goes on to `to`, in the same round of the loops around
/// `to`, provided that other loops end.
bool Translator::always_reaches(const llvm::BasicBlock *from, const llvm::BasicBlock *to) {
  llvm::SmallPtrSet<const llvm::BasicBlock *, 16> seen{from, to};
  llvm::SmallVector<const llvm::BasicBlock *, 16> pending{from};
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const std::size_t edges = llvm::succ_size(pending[i]);
    if (edges == 0 || edges > search_budget_) return false;
    search_budget_ -= edges;
    effort_.spend(edges);
    for (const llvm::BasicBlock *next : llvm::successors(pending[i])) {
      if (is_back_edge(pending[i], next)) {
        const llvm::Loop *loop = loop_info_.getLoopFor(next);
        if (loop->contains(to) || endless_.contains(loop)) return false;
      } else if (seen.insert(next).second) {
        // Past `to`, only a loop that leaves it out can lead back.
        const llvm::Loop *loop = loop_info_.getLoopFor(next);
        if (ranks_.lookup(next) > ranks_.lookup(to) && (loop == nullptr || loop->contains(to)))
          return false;
        pending.push_back(next);
      }
    }
  }
  return true;
}

Translator::Guards Translator::find_guards(const llvm::BasicBlock *block) {
  if (block->isEntryBlock()) return {};
  const llvm::BasicBlock *top = dominators_.getNode(block)->getIDom()->getBlock();
  Guards result = guards(top);
  if (always_reaches(top, block)) return result;
  if (result.conditions.size() >= max_guards || block->hasNPredecessorsOrMore(max_ways)) {
    result.exact = false;
    return result;
  }
  std::vector<Path> paths;
  for (const llvm::BasicBlock *from : llvm::predecessors(block))
    if (!is_back_edge(from, block))
      paths.push_back({way(top, from, block, result.exact), builder_.constant(1, 1)});
  builder_.add_conjuncts(decide(std::move(paths), 0, builder_.constant(0, 1)), result.conditions);
  return result;
}

std::optional<ExprId> Translator::merged_value(const llvm::PHINode &phi, unsigned lane) {
  if (phi.getNumIncomingValues() > max_ways) return std::nullopt;
  const llvm::BasicBlock *block = phi.getParent();
  const llvm::BasicBlock *top = dominators_.getNode(block)->getIDom()->getBlock();
  std::vector<Path> paths;
  bool exact = true;
  for (const llvm::Use &incoming : phi.incoming_values())
    paths.push_back(
        {way(top, phi.getIncomingBlock(incoming), block, exact), value(incoming, lane)});
  const auto agrees = [&](const Path &path) { return path.value == paths[0].value; };
  if (!exact && !llvm::all_of(paths, agrees)) return std::nullopt;
  return decide(std::move(paths), 0, std::nullopt);
}

} // namespace clcl::analysis
