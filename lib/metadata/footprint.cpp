#include "metadata/footprint.hpp"

#include "metadata/evaluator.hpp"
#include "metadata/sweep.hpp"

#include <cstring>

namespace clcl::metadata {
namespace {

/// What a loop counts for in `estimate_work` if the launch does not tell.
constexpr double default_rounds = 16;

/// Keeps the guards that consecutive accesses have in common assumed.
class GuardStack {
public:
  explicit GuardStack(Evaluator &evaluator) : evaluator_(evaluator) { levels_.reserve(8); }

  /// False if no work-item can satisfy the guards.
  bool enter(const std::vector<ExprId> &guards) {
    std::size_t shared = 0;
    while (shared < std::min(levels_.size(), guards.size()) &&
           levels_[shared].guard == guards[shared])
      ++shared;
    if (shared < levels_.size()) {
      evaluator_.roll_back(levels_[shared].before);
      levels_.resize(shared);
    }
    while (possible() && levels_.size() < guards.size()) {
      const ExprId guard = guards[levels_.size()];
      levels_.push_back({guard, evaluator_.mark(), false});
      levels_.back().possible = evaluator_.assume(guard);
    }
    return possible();
  }

private:
  struct Level {
    ExprId guard;
    Evaluator::Mark before;
    bool possible;
  };

  bool possible() const { return levels_.empty() || levels_.back().possible; }

  Evaluator &evaluator_;
  std::vector<Level> levels_;
};

/// The bytes that an access counts as one, or 0 if that is not known.
std::uint64_t unit_of(const Parameter &parameter, const Argument &argument) {
  if (!is_image(parameter.kind)) return 1;
  ImageSize size;
  if (argument.value.size() != sizeof size) return 0;
  std::memcpy(&size, argument.value.data(), sizeof size);
  return size.pixel;
}

Region scaled(const Region &region, std::uint64_t factor) {
  Region result;
  for (const auto &[offset, length, pitch, count] : region.stripes())
    result |= Region(Stripes{offset * factor, length * factor, pitch * factor, count});
  return result;
}

/// Whether the launch is as the kernel's loops take it to be.
bool is_steady(const Kernel &kernel, std::span<const Argument> arguments) {
  return std::ranges::none_of(kernel.steady, [&](std::uint32_t parameter) {
    return parameter < arguments.size() && arguments[parameter].changes;
  });
}

void add_roots(const Access &access, std::vector<ExprId> &roots) {
  roots.insert(roots.end(), access.guards.begin(), access.guards.end());
  if (access.offset) roots.push_back(*access.offset);
}

/// The parameters of the `op` nodes that `roots` depend on, through the loops whose counters they
/// use too.
std::vector<std::uint32_t> parameters_behind(const Kernel &kernel, std::vector<ExprId> roots,
                                             Op op = Op::Argument) {
  std::vector<bool> seen(kernel.expressions.size());
  std::vector<std::uint32_t> parameters;
  while (!roots.empty()) {
    const ExprId id = roots.back();
    roots.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const Expr &expr = kernel.expressions[id];
    if (expr.op == op) parameters.push_back(expr.value);
    const std::span<const ExprId> next =
        expr.op == Op::Counter ? kernel.loops[expr.value].conditions : expr.used_operands();
    roots.insert(roots.end(), next.begin(), next.end());
  }
  std::ranges::sort(parameters);
  parameters.erase(std::unique(parameters.begin(), parameters.end()), parameters.end());
  return parameters;
}

} // namespace

std::vector<Footprint> evaluate(const Kernel &kernel, const Grid &grid,
                                std::span<const Argument> arguments, const Box &box) {
  std::vector<Footprint> footprints(kernel.parameters.size());
  Evaluator evaluator(kernel, grid, arguments, box);
  GuardStack guards(evaluator);
  const bool steady = is_steady(kernel, arguments);
  for (const Access &access : kernel.accesses) {
    if (access.parameter >= arguments.size()) continue;
    const std::uint64_t limit = arguments[access.parameter].buffer_size;
    if (limit == 0 || (steady && !guards.enter(access.guards))) continue;
    const std::uint64_t unit =
        unit_of(kernel.parameters[access.parameter], arguments[access.parameter]);
    Swept swept{};
    const bool located = access.offset && unit != 0 && steady;
    if (located)
      swept = sweep(evaluator.space(), evaluator.signed_value(*access.offset), access.size,
                    limit / unit);
    else
      swept.bytes = Range{0, limit};
    // Sweeping bytes could give part of a pixel, which no transfer can move.
    if (located && unit > 1) swept.bytes = scaled(swept.bytes, unit);
    Footprint &footprint = footprints[access.parameter];
    if (access.kind != AccessKind::Write)
      unite(footprint.may_read, swept.bytes, Rounding::Outwards);
    if (access.kind != AccessKind::Read)
      unite(footprint.may_write, swept.bytes, Rounding::Outwards);
    if (access.kind == AccessKind::Write && access.certain && swept.exact)
      unite(footprint.must_write, swept.bytes, Rounding::Inwards);
  }
  return footprints;
}

std::optional<Stripes> slots_of(const Kernel &kernel, const Grid &grid,
                                std::span<const Argument> arguments, const Access &access) {
  if (!access.offset || !is_steady(kernel, arguments)) return std::nullopt;
  const Wide room = Wide(arguments[access.parameter].buffer_size) - access.size;
  const Box whole{{}, grid.groups};
  Evaluator evaluator(kernel, grid, arguments, whole);
  const Space &space = evaluator.space();
  if (access.kind == AccessKind::Atomic) {
    const Interval at = space.range(evaluator.signed_value(*access.offset));
    if (!at.is_point() || at.low < 0 || at.low > room) return std::nullopt;
    return Stripes{std::uint64_t(at.low), access.size, access.size};
  }
  if (access.size == 0 || room <= 0) return std::nullopt;
  Evaluator any_slot(kernel, grid, arguments, whole);
  for (const ExprId guard : access.guards)
    if (!any_slot.assume(guard)) return Stripes{0, access.size, access.size, 0};
  const VariableId slot = evaluator.vary(*access.slot, {0, room / access.size + 1});
  // The store may begin at a later slot, as in a list that takes what another has no room for.
  for (const ExprId guard : access.guards)
    if (!evaluator.assume(guard)) return std::nullopt;
  const Form at = evaluator.signed_value(*access.offset);
  const Interval slots = space.range_of(slot);
  const Wide pitch = at.coefficient_of(slot);
  if (!space.exact() || slots.low != 0 || at.size != 1 || pitch < Wide(access.size) ||
      at.constant < 0 || at.constant > room)
    return std::nullopt;
  return Stripes{std::uint64_t(at.constant), access.size, std::uint64_t(pitch),
                 std::uint64_t(std::min(slots.high, (room - at.constant) / pitch) + 1)};
}

double estimate_work(const Kernel &kernel, const Grid &grid, std::span<const Argument> arguments) {
  auto work = static_cast<double>(kernel.weight);
  if (kernel.loops.empty()) return std::max(work, 1.0);
  // A bound that comes from the range of a loaded value says little about the usual count.
  std::vector<bool> from_data(kernel.expressions.size());
  const auto is_from_data = [&](ExprId id) -> bool { return from_data[id]; };
  for (ExprId id = 0; id < from_data.size(); ++id) {
    const Expr &expr = kernel.expressions[id];
    from_data[id] = is_data(expr.op) || std::ranges::any_of(expr.used_operands(), is_from_data);
  }
  // The estimate must not change when a table is read, since timings are kept by it.
  std::vector<Argument> blind(arguments.begin(), arguments.end());
  for (Argument &argument : blind) argument.table.reset();
  const Box whole{{}, grid.groups};
  Evaluator evaluator(kernel, grid, blind, whole);
  std::vector<double> runs(kernel.loops.size());
  for (std::uint32_t i = 0; i < runs.size(); ++i) {
    const Loop &loop = kernel.loops[i];
    const Wide bound = evaluator.rounds(i);
    auto rounds = static_cast<double>(bound);
    if (bound == Evaluator::unbounded || std::ranges::all_of(loop.conditions, is_from_data))
      rounds = std::min(rounds, default_rounds);
    runs[i] = std::min(std::max(rounds, 1.0) * (loop.parent ? runs[*loop.parent] : 1), 1e30);
    work += runs[i] * static_cast<double>(loop.weight);
  }
  return std::max(work, 1.0);
}

Dependencies dependencies(const Kernel &kernel) {
  std::vector<ExprId> of_accesses;
  for (const Access &access : kernel.accesses) add_roots(access, of_accesses);
  std::vector<ExprId> of_loops;
  for (const Loop &loop : kernel.loops)
    of_loops.insert(of_loops.end(), loop.conditions.begin(), loop.conditions.end());
  return {parameters_behind(kernel, std::move(of_accesses)),
          parameters_behind(kernel, std::move(of_loops))};
}

std::vector<Lookup> lookups(const Kernel &kernel) {
  std::vector<Lookup> found;
  if (std::ranges::count(kernel.expressions, Op::Load, &Expr::op) == 0) return found;
  std::vector<std::vector<ExprId>> roots(kernel.parameters.size());
  for (const Access &access : kernel.accesses) add_roots(access, roots[access.parameter]);
  for (std::uint32_t target = 0; target < roots.size(); ++target)
    for (const std::uint32_t table : parameters_behind(kernel, roots[target], Op::Load)) {
      const auto known = std::ranges::find(found, table, &Lookup::parameter);
      (known != found.end() ? *known : found.emplace_back(Lookup{table, {}}))
          .narrows.push_back(target);
    }
  return found;
}

} // namespace clcl::metadata
