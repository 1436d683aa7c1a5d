#include "metadata/variant.hpp"

#include "metadata/edits.hpp"

#include <algorithm>
#include <bit>
#include <fmt/format.h>
#include <map>

namespace clcl::metadata {
namespace {

bool has_access(const Kernel &kernel, std::uint32_t parameter, AccessKind kind) {
  return std::ranges::any_of(kernel.accesses, [&](const Access &access) {
    return access.parameter == parameter && access.kind == kind;
  });
}

/// Whether a function's body has a pragma whose effect may outlast it.
bool has_lasting_pragma(std::string_view body) {
  for (std::size_t at = 0; (at = body.find("#pragma ", at)) != std::string_view::npos; ++at)
    if (!body.substr(at).starts_with("#pragma unroll")) return true;
  return false;
}

/// The line ends and `#line` directives of a text, which keep the numbers of later lines.
std::string line_structure(std::string_view text) {
  std::string kept;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1))
    kept += text.starts_with("#line ") ? text.substr(0, end + 1) : "\n";
  return kept;
}

/// The texts to insert, by offset, to hide the operands that are not in the `removed` spans.
std::map<std::size_t, std::string> hide_operands(const Program &program,
                                                 std::vector<Span> removed) {
  std::ranges::sort(removed);
  std::map<std::size_t, std::string> texts;
  for (const HiddenOperand &operand : program.hidden_operands) {
    const auto next = std::ranges::upper_bound(removed, operand.first, {}, &Span::offset);
    if (next != removed.begin() && operand.first < next[-1].end()) continue;
    texts[operand.first] += operand.before;
    texts[operand.last + 1].insert(0, operand.after);
  }
  return texts;
}

} // namespace

std::optional<Index3> Facts::sizes(unsigned first) const {
  if ((known >> first & 7) != 7) return std::nullopt;
  return Index3{values[first], values[first + 1], values[first + 2]};
}

std::uint64_t Facts::common(const Facts &other) const {
  std::uint64_t agreed = known & other.known;
  for (std::uint64_t left = agreed; left != 0; left &= left - 1)
    if (const int number = std::countr_zero(left); values[number] != other.values[number])
      agreed ^= std::uint64_t(1) << number;
  return agreed;
}

bool may_restrict(const Kernel &kernel, std::uint32_t parameter) {
  constexpr std::uint8_t restrict_or_volatile = 2 | 4;
  if (!may_split(kernel) || kernel.addresses != AddressUse::None ||
      (kernel.parameters[parameter].qualifiers & restrict_or_volatile) != 0 ||
      has_access(kernel, parameter, AccessKind::Atomic))
    return false;
  const bool may_exchange =
      kernel.hazard != Hazard::None || kernel.uses_groups || kernel.relies_on_vendor ||
      std::ranges::count(kernel.accesses, AccessKind::Atomic, &Access::kind) != 0;
  return !may_exchange || !has_access(kernel, parameter, AccessKind::Write);
}

bool accumulates_in_memory(const Kernel &kernel) {
  if (!kernel.places || kernel.loops.empty()) return false;
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i)
    if (kernel.places->parameters[i] && has_access(kernel, i, AccessKind::Read) &&
        has_access(kernel, i, AccessKind::Write))
      return true;
  return false;
}

std::string variant_source(std::string_view source, const Program &program, const Kernel &kernel,
                           const Facts &assumed) {
  const Places &places = *kernel.places;
  std::vector<Edit> edits;
  std::string statements;
  for (unsigned i = 0; i < kernel.parameters.size(); ++i) {
    if (!places.parameters[i] || !assumed.has(Facts::parameters + i)) continue;
    const Parameter &parameter = kernel.parameters[i];
    const std::string renamed = places.prefix + "passed_";
    edits.push_back({{*places.parameters[i]}, is_buffer(parameter.kind) ? " restrict " : renamed});
    // The parameter itself may be `const`, and its type may be hidden or have no name.
    if (!is_buffer(parameter.kind))
      statements += fmt::format(" __typeof__({0}{1}) {1} = (__typeof__({0}{1})){2}UL;", renamed,
                                parameter.name, assumed.values[Facts::parameters + i]);
  }
  for (const auto &[first, name] : {std::pair{Facts::groups, "groups"}, {Facts::offset, "offset"}})
    for (unsigned d = 0; d < 3; ++d)
      if (assumed.has(first + d))
        statements +=
            fmt::format(" {}{}.s{} = {}UL;", places.prefix, name, d, assumed.values[first + d]);
  const auto local = assumed.sizes(Facts::local);
  if (local && !kernel.required_local_size)
    edits.push_back(
        {{places.name},
         fmt::format(" __attribute__((reqd_work_group_size({}))) ", fmt::join(*local, ", "))});

  std::vector<Span> removed;
  for (const Kernel &other : program.kernels) {
    if (other.name == kernel.name || !other.places || !other.places->body_end) continue;
    const Span body{other.places->body, *other.places->body_end - other.places->body};
    const std::string_view text = source.substr(body.offset, body.length);
    if (has_lasting_pragma(text)) continue;
    removed.push_back(body);
    edits.push_back({body, line_structure(text)});
  }

  const auto hidings = hide_operands(program, std::move(removed));
  if (!hidings.empty() && (local || !statements.empty())) {
    // In the kernel itself, an unused component of an argument is cheaper than a volatile load.
    edits.push_back({{}, fmt::format("__constant volatile char {}zero = 0;\n", places.prefix)});
    statements += fmt::format(" const char {0}zero = {0}offset.s3;", places.prefix);
    for (const auto &[offset, text] : hidings) edits.push_back({{offset}, text});
  }
  edits.push_back({{places.body}, statements});
  return apply_edits(source, std::move(edits));
}

std::string describe(const Kernel &kernel, const Facts &assumed) {
  std::vector<std::string> pointers, parts;
  for (unsigned i = 0; i < kernel.parameters.size(); ++i) {
    if (!assumed.has(Facts::parameters + i)) continue;
    const Parameter &parameter = kernel.parameters[i];
    const std::uint64_t bits = assumed.values[Facts::parameters + i];
    const unsigned unused = 64 - 8 * std::clamp<std::uint64_t>(parameter.size, 1, 8);
    if (is_buffer(parameter.kind))
      pointers.push_back(parameter.name);
    else if (parameter.type.starts_with('u'))
      parts.push_back(fmt::format("{} = {}", parameter.name, bits));
    else
      parts.push_back(
          fmt::format("{} = {}", parameter.name, std::int64_t(bits << unused) >> unused));
  }
  if (!pointers.empty())
    parts.insert(parts.begin(), fmt::format("restrict {}", fmt::join(pointers, ", ")));
  if (const auto local = assumed.sizes(Facts::local))
    parts.push_back(fmt::format("groups of {}", fmt::join(*local, "x")));
  return fmt::format("{}", fmt::join(parts, "; "));
}

} // namespace clcl::metadata
