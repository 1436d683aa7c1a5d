#include "spread/code.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <queue>

namespace clcl::spread {
namespace {

/// No address is as high, and regions can hold it.
constexpr std::uint64_t end_of_memory = std::uint64_t(1) << 58;

/// How often `Code::narrow` may halve a range of iterations or rounds, for each end.
constexpr int most_halvings = 1024;

/// By expression: whether loaded values decide it, as they do a counter that nothing else bounds.
std::vector<bool> decided_by_data(const metadata::Kernel &kernel) {
  std::vector<bool> decided(kernel.expressions.size());
  const auto is_decided = [&](metadata::ExprId id) -> bool { return decided[id]; };
  for (bool changed = true; std::exchange(changed, false);)
    for (metadata::ExprId id = 0; id < decided.size(); ++id) {
      const metadata::Expr &expr = kernel.expressions[id];
      if (decided[id]) continue;
      decided[id] = expr.op == metadata::Op::Counter
                        ? std::ranges::all_of(kernel.loops[expr.value].conditions, is_decided)
                        : expr.op == metadata::Op::Unknown ||
                              std::ranges::any_of(expr.used_operands(), is_decided);
      changed = changed || decided[id];
    }
  return decided;
}

/// Appends guards that keep `counter` within the `GroupRange` that is argument `index`.
void confine(metadata::Kernel &kernel, metadata::ExprId counter, std::size_t index,
             std::vector<metadata::ExprId> &guards) {
  using metadata::Op;
  const auto add = [&](metadata::Expr expr) {
    kernel.expressions.push_back(expr);
    return metadata::ExprId(kernel.expressions.size() - 1);
  };
  const auto first = add({Op::Argument, 64, {}, index, offsetof(plan::GroupRange, first)});
  const auto count = add({Op::Argument, 64, {}, index, offsetof(plan::GroupRange, count)});
  guards.push_back(add({Op::ULe, 1, {first, counter}}));
  guards.push_back(add({Op::ULt, 1, {counter, add({Op::Add, 64, {first, count}})}}));
}

} // namespace

Span common(Span a, Span b) {
  const Span both{std::max(a.begin, b.begin), std::min(a.end, b.end)};
  return both.empty() ? Span{} : both;
}

std::byte *pointer_to(std::uint64_t address) { return std::bit_cast<std::byte *>(address); }

exec::Argument long_argument(std::int64_t value) {
  return {.value = {reinterpret_cast<const char *>(&value), sizeof value}};
}

Variable::Variable(const char *called, const void *start, std::uint64_t element_size, int flags)
    : name(called != nullptr ? called : "an array"), base(std::bit_cast<std::uint64_t>(start)),
      element(element_size), direction(flags) {
  if (element == 0 || element >= end_of_memory)
    throw std::invalid_argument(fmt::format("the elements of '{}' have {} bytes", name, element));
}

Span Variable::section(std::int64_t lower, std::int64_t length) const {
  if (length == 0) return {};
  const __int128_t begin = std::int64_t(base) + __int128_t(lower) * element;
  const __int128_t end = begin + __int128_t(length) * element;
  const char *problem = length < 0                          ? "has a negative length"
                        : base == 0                         ? "is of a null pointer"
                        : begin <= 0 || end > end_of_memory ? "lies outside all memory"
                                                            : nullptr;
  if (problem == nullptr) return {std::uint64_t(begin), std::uint64_t(end)};
  throw std::invalid_argument(
      fmt::format("the section {}[{}:{}] {}", name, lower, length, problem));
}

std::int64_t Variable::index_at(std::uint64_t address) const {
  const auto distance = std::int64_t(address - base);
  const auto size = std::int64_t(element);
  return distance / size - (distance % size < 0 ? 1 : 0);
}

Span Variable::outer(Span span) const {
  if (span.empty()) return {};
  return {base + index_at(span.begin) * element, base + (index_at(span.end - 1) + 1) * element};
}

Span Variable::inner(Span span) const {
  if (span.empty()) return {};
  const Span whole{base + (index_at(span.begin - 1) + 1) * element,
                   base + index_at(span.end) * element};
  return whole.empty() ? Span{} : whole;
}

std::string Variable::spell(Span span) const {
  if (span.empty()) return name + "[0:0]";
  const std::int64_t first = index_at(span.begin);
  return fmt::format("{}[{}:{}]", name, first, index_at(span.end - 1) + 1 - first);
}

const Code &Code::of(const Context &context, const ClclSpreadLoop &loop) {
  struct Built {
    Program program;
    std::map<std::string, Code, std::less<>> codes = {};
  };
  // By content and not by address, which a library that is loaded later may take over.
  using Options = std::map<std::string, Built, std::less<>>;
  struct Cache {
    std::mutex mutex;
    std::map<std::string, Options, std::less<>> texts;
  };
  static auto &cache = *new Cache;
  const auto entry = [](auto &map, const char *key, auto make) -> auto & {
    const std::string_view text = key != nullptr ? key : "";
    const auto found = map.find(text);
    return (found != map.end() ? found : map.emplace(text, make(text)).first)->second;
  };
  const std::lock_guard lock(cache.mutex);
  Options &variants = entry(cache.texts, loop.text, [](std::string_view) { return Options(); });
  Built &built = entry(variants, loop.options, [&](std::string_view options) {
    return Built{{context, ClclSource{loop.text, loop.metadata}, options}};
  });
  return entry(built.codes, loop.kernel,
               [&](std::string_view name) { return Code(Kernel(built.program, name)); });
}

Code::Code(const Kernel &kernel)
    : kernel_(detail::Access::state(kernel).kernel),
      probe_(plan::certain_as_writes(kernel_->metadata())), probe_of_rounds_(probe_),
      follows_data_(probe_.parameters.size()), inner_loops_(probe_.parameters.size()) {
  if (!probe_.rewritten)
    throw std::runtime_error("the loop's kernel could not be analysed: " +
                             probe_.reason.value_or("it was not rewritten"));
  const std::vector<bool> decided = decided_by_data(probe_);
  for (const metadata::Access &access : probe_.accesses)
    if (!access.offset || decided[*access.offset]) follows_data_[access.parameter] = true;
  for (metadata::Access &access : probe_of_rounds_.accesses) {
    if (!access.offset) continue;
    std::vector<metadata::ExprId> guards;
    for (const metadata::ExprId id :
         metadata::reachable(probe_.expressions, {&*access.offset, 1})) {
      if (probe_.expressions[id].op != metadata::Op::Counter) continue;
      const std::size_t loop = probe_.expressions[id].value;
      confine(probe_of_rounds_, id, probe_.parameters.size() + loop, guards);
      if (access.certain) inner_loops_[access.parameter].insert(loop);
    }
    access.guards.insert(access.guards.begin(), guards.begin(), guards.end());
  }
}

std::vector<Reach> Code::reach(std::vector<exec::Argument> arguments, std::span<const Array> arrays,
                               plan::GroupRange iterations,
                               std::span<const plan::GroupRange> rounds) const {
  arguments[0] = long_argument(std::int64_t(iterations.first));
  arguments[1] = long_argument(std::int64_t(iterations.count));
  // Each array gets all memory as its buffer, from the lowest address that an element can have.
  for (const Array &array : arrays)
    arguments[array.parameter + 1] = long_argument(array.index_at(array.element - 1));
  std::vector<metadata::Argument> values;
  values.reserve(arguments.size());
  for (const exec::Argument &argument : arguments)
    values.push_back({std::as_bytes(std::span(argument.value))});
  for (const Array &array : arrays)
    values[array.parameter].buffer_size = array.base != 0 ? end_of_memory : 0;
  for (const plan::GroupRange &some : rounds)
    values.push_back({std::as_bytes(std::span(&some, 1))});

  const plan::Grid grid{.groups = {iterations.count, 1, 1}};
  const auto footprints = metadata::evaluate(rounds.empty() ? probe_ : probe_of_rounds_, grid,
                                             values, {{}, grid.groups});
  std::vector<Reach> all;
  all.reserve(arrays.size());
  for (const Array &array : arrays) {
    const auto &[read, written, certain] = footprints[array.parameter];
    const std::uint64_t lowest = array.base + array.index_at(array.element - 1) * array.element;
    const auto span_of = [&](const plan::Region &touched) {
      if (touched.empty()) return Span{};
      const Span hull{touched.hull().begin + lowest, touched.hull().end + lowest};
      // A struct that ends in an array may have been allocated a size that is no multiple of its
      // own.
      return Span{array.outer(hull).begin, hull.end};
    };
    all.push_back(
        {certain.shifted(lowest), span_of(certain), span_of(read.coarse() | written.coarse())});
  }
  return all;
}

Reach Code::narrow(const std::vector<exec::Argument> &arguments, std::span<const Array> arrays,
                   std::size_t which, std::uint64_t iterations, Reach whole) const {
  const auto is_settled = [&](Span span, bool upper) {
    const Span sure = arrays[which].outer(whole.sure);
    return span.empty() ||
           (!sure.empty() && (upper ? span.end <= sure.end : span.begin >= sure.begin));
  };
  struct Piece {
    plan::GroupRange iterations;
    std::vector<plan::GroupRange> rounds = {};
    Span possible = {};
    int halvings = 0;
  };
  const auto look_at = [&](const Piece &piece) {
    const Reach found = reach(arguments, arrays, piece.iterations, piece.rounds)[which];
    whole.sure = plan::cover(whole.sure, found.sure);
    return common(found.possible, whole.possible);
  };
  // The range to halve next: the iterations, and then the rounds from the outermost loop inwards.
  const auto range_of = [&](Piece &piece) -> plan::GroupRange * {
    if (piece.iterations.count > 1) return &piece.iterations;
    piece.rounds.resize(probe_.loops.size(), {0, INT64_MAX});
    for (const std::size_t loop : inner_loops_[arrays[which].parameter])
      if (piece.rounds[loop].count > 1) return &piece.rounds[loop];
    return nullptr;
  };
  for (const bool upper : {false, true}) {
    if (is_settled(whole.possible, upper)) continue;
    // Most loops touch their ends first and last.
    look_at({{0, 1}});
    look_at({{iterations - 1, 1}});
    // The piece that may reach furthest comes first, and of several such the smallest.
    const auto comes_later = [upper](const Piece &a, const Piece &b) {
      return std::pair(upper ? a.possible.end : ~a.possible.begin, a.halvings) <
             std::pair(upper ? b.possible.end : ~b.possible.begin, b.halvings);
    };
    std::priority_queue<Piece, std::vector<Piece>, decltype(comes_later)> pieces(comes_later);
    pieces.push({{0, iterations}, {}, whole.possible});
    for (int i = 0; i < most_halvings && !pieces.empty(); ++i) {
      Piece piece = pieces.top();
      plan::GroupRange *range = range_of(piece);
      if (is_settled(piece.possible, upper) || range == nullptr) break;
      pieces.pop();
      ++piece.halvings;
      const auto [first, count] = *range;
      // Few inner loops come near the limit that their rounds start with.
      const bool vast = range != &piece.iterations && first == 0 && count > 256;
      const std::uint64_t half = vast ? 1UL << std::bit_width(count) / 2 : count / 2;
      for (const auto part : {plan::GroupRange{first, half}, {first + half, count - half}}) {
        *range = part;
        piece.possible = look_at(piece);
        if (!piece.possible.empty()) pieces.push(piece);
      }
    }
    if (pieces.empty()) return {};
    const Span furthest = pieces.top().possible;
    (upper ? whole.possible.end : whole.possible.begin) = upper ? furthest.end : furthest.begin;
  }
  return whole;
}

} // namespace clcl::spread
