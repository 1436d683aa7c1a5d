#include "spread/code.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::spread {
namespace {

/// No address is as high, and regions can hold it.
constexpr std::uint64_t end_of_memory = std::uint64_t(1) << 58;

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
                        : is_data(expr.op) || std::ranges::any_of(expr.used_operands(), is_decided);
      changed = changed || decided[id];
    }
  return decided;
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
    exec::Mutex mutex;
    std::map<std::string, Options, std::less<>> texts GUARDED_BY(mutex);
  };
  static auto &cache = *new Cache;
  const auto entry = [](auto &map, const char *key, auto make) -> auto & {
    const std::string_view text = key != nullptr ? key : "";
    const auto found = map.find(text);
    return (found != map.end() ? found : map.emplace(text, make(text)).first)->second;
  };
  const exec::Lock lock(cache.mutex);
  Options &variants = entry(cache.texts, loop.text, [](std::string_view) { return Options(); });
  Built &built = entry(variants, loop.options, [&](std::string_view options) {
    return Built{{context, ClclSource{loop.text, loop.metadata}, options}};
  });
  return entry(built.codes, loop.kernel,
               [&](std::string_view name) { return Code(Kernel(built.program, name)); });
}

Code::Code(const Kernel &kernel)
    : kernel_(detail::Access::state(kernel).kernel),
      probe_(plan::certain_as_writes(kernel_->metadata())),
      follows_data_(probe_.parameters.size()) {
  if (!probe_.rewritten)
    throw std::runtime_error("the loop's kernel could not be analysed: " +
                             probe_.reason.value_or("it was not rewritten"));
  const std::vector<bool> decided = decided_by_data(probe_);
  for (const metadata::Access &access : probe_.accesses)
    if (!access.offset || decided[*access.offset]) follows_data_[access.parameter] = true;
}

std::vector<Reach> Code::reach(std::vector<exec::Argument> arguments, std::span<const Array> arrays,
                               plan::GroupRange iterations) const {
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

  const plan::Grid grid{.groups = {iterations.count, 1, 1}};
  const auto footprints = metadata::evaluate(probe_, grid, values, {{}, grid.groups});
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

} // namespace clcl::spread
