#include "analysis/tidy.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace clcl::analysis {
namespace {

using metadata::Access;
using metadata::ExprId;
using metadata::Kernel;
using metadata::Op;

/// A buffer with more accesses of one kind is taken to be touched anywhere.
constexpr std::size_t max_accesses = 512;
/// These bound what the runtime has to evaluate for a launch.
constexpr std::size_t max_kernel_accesses = 2048;
constexpr std::size_t max_kernel_expressions = 16384;

/// For each node, a hash of the things that vary in it. Sharing no bit proves sharing no variable.
struct Variation {
  std::uint64_t variables = 0;
  bool has_unknown = false;
};

std::vector<Variation> variations_of(const Kernel &kernel) {
  std::vector<Variation> all(kernel.expressions.size());
  unsigned seen = 0;
  for (ExprId id = 0; id < all.size(); ++id) {
    const metadata::Expr &expr = kernel.expressions[id];
    if (metadata::is_id(expr.op)) all[id].variables = std::uint64_t{1} << expr.value;
    for (const ExprId operand : expr.used_operands()) {
      all[id].variables |= all[operand].variables;
      all[id].has_unknown |= all[operand].has_unknown;
    }
    if (is_data(expr.op) || expr.op == Op::Counter)
      all[id] = {std::uint64_t{8} << (seen++ % 61), is_data(expr.op)};
  }
  return all;
}

void drop_idle_guards(Kernel &kernel) {
  const std::vector<Variation> variations = variations_of(kernel);
  for (Access &access : kernel.accesses) {
    if (access.slot && access.kind == metadata::AccessKind::Write) continue;
    if (access.offset && kernel.expressions[*access.offset].op == Op::Unknown)
      access.offset.reset();
    const std::uint64_t used = access.offset ? variations[*access.offset].variables : 0;
    const auto dropped = std::erase_if(access.guards, [&](ExprId guard) {
      const Variation &variation = variations[guard];
      const Op op = kernel.expressions[guard].op;
      return variation.has_unknown && (variation.variables & used) == 0 && op != Op::Or;
    });
    access.certain = access.certain && dropped == 0 && access.offset;
  }
}

auto manner_of(const Access &access) {
  return std::tuple(access.parameter, access.kind, access.width, access.atomic, access.slot);
}

bool covers(const Access &a, const Access &b) {
  const bool fewer_guards = a.guards.size() <= b.guards.size() &&
                            std::equal(a.guards.begin(), a.guards.end(), b.guards.begin());
  return fewer_guards && (a.certain || !b.certain || b.kind == metadata::AccessKind::Read) &&
         (!a.offset || (a.offset == b.offset && a.size >= b.size));
}

void widen(Access &access) {
  access.offset.reset();
  access.guards.clear();
  access.certain = false;
}

void drop_covered_accesses(Kernel &kernel) {
  // Shorter lists of guards sort first, so an access comes after those that cover it.
  std::ranges::stable_sort(kernel.accesses, [](const Access &a, const Access &b) {
    if (a.guards != b.guards) return a.guards < b.guards;
    return !a.offset && b.offset;
  });
  std::map<decltype(manner_of({})), std::vector<Access>> groups;
  for (Access &access : kernel.accesses) {
    std::vector<Access> &kept = groups[manner_of(access)];
    if (std::ranges::any_of(kept, [&](const Access &other) { return covers(other, access); }))
      continue;
    if (kept.size() == max_accesses) {
      kept.clear();
      widen(access);
    }
    kept.push_back(std::move(access));
  }
  kernel.accesses.clear();
  for (auto &[manner, kept] : groups) std::ranges::move(kept, std::back_inserter(kernel.accesses));
  std::ranges::stable_sort(kernel.accesses, {}, &Access::guards);
}

void drop_unused_expressions(Kernel &kernel, std::span<SourceLoop> loops) {
  std::vector<ExprId *> uses;
  for (Access &access : kernel.accesses) {
    if (access.offset) uses.push_back(&*access.offset);
    if (access.slot) uses.push_back(&*access.slot);
    for (ExprId &guard : access.guards) uses.push_back(&guard);
  }
  for (metadata::Loop &loop : kernel.loops)
    for (ExprId &condition : loop.conditions) uses.push_back(&condition);
  std::vector<ExprId> roots(uses.size());
  std::ranges::transform(uses, roots.begin(), [](const ExprId *use) { return *use; });

  constexpr ExprId dropped = ~ExprId();
  std::vector<ExprId> renumbered(kernel.expressions.size(), dropped);
  std::vector<metadata::Expr> kept;
  std::uint64_t unknowns = 0;
  for (const ExprId id : metadata::reachable(kernel.expressions, roots)) {
    metadata::Expr expr = kernel.expressions[id];
    for (unsigned i = 0; i < arity(expr.op); ++i) expr.operands[i] = renumbered[expr.operands[i]];
    if (expr.op == Op::Unknown) expr.value = unknowns++;
    if (expr.op == Op::FToS) expr.value = 0;
    if (expr.op == Op::Load) expr.offset = 0;
    renumbered[id] = kept.size();
    kept.push_back(expr);
  }
  kernel.expressions = std::move(kept);
  for (ExprId *use : uses) *use = renumbered[*use];
  for (SourceLoop &loop : loops) {
    for (LoopVariable &variable : loop.variables) variable.value = renumbered[variable.value];
    std::erase_if(loop.variables, [&](const LoopVariable &one) { return one.value == dropped; });
  }
}

} // namespace

void tidy(Kernel &kernel, std::span<SourceLoop> loops) {
  drop_idle_guards(kernel);
  const auto fits_once_tidy = [&] {
    drop_covered_accesses(kernel);
    drop_unused_expressions(kernel, loops);
    return kernel.accesses.size() <= max_kernel_accesses &&
           kernel.expressions.size() <= max_kernel_expressions;
  };
  if (fits_once_tidy()) return;
  for (Access &access : kernel.accesses)
    if (access.kind == metadata::AccessKind::Read) widen(access);
  if (fits_once_tidy()) return;
  std::ranges::for_each(kernel.accesses, widen);
  for (metadata::Loop &loop : kernel.loops) loop = {loop.parent, loop.weight};
  fits_once_tidy();
}

} // namespace clcl::analysis
