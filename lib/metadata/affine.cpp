#include "metadata/affine.hpp"

#include "metadata/expression.hpp"

#include <numeric>

namespace clcl::metadata {
namespace {

/// Facts beyond this many are dropped, which keeps each query cheap.
constexpr std::size_t max_facts = 24;

Interval divide_inwards(Interval bounds, Wide divisor) {
  if (divisor < 0) return divide_inwards(bounds.times(-1), -divisor);
  return {-floor_divide(-bounds.low, divisor), floor_divide(bounds.high, divisor)};
}

} // namespace

Wide floor_divide(Wide value, Wide divisor) {
  if (divisor == 1) return value;
  return (value < 0 ? value - divisor + 1 : value) / divisor;
}

std::int64_t Form::coefficient_of(VariableId variable) const {
  for (unsigned i = 0; i < size; ++i)
    if (variables[i] == variable) return coefficients[i];
  return 0;
}

bool Form::same_terms(const Form &other) const {
  if (size != other.size) return false;
  for (unsigned i = 0; i < size; ++i)
    if (variables[i] != other.variables[i] || coefficients[i] != other.coefficients[i])
      return false;
  return true;
}

bool share_variable(const Form &a, const Form &b) {
  for (unsigned i = 0; i < a.size; ++i)
    if (b.coefficient_of(a.variables[i]) != 0) return true;
  return false;
}

std::optional<Form> add_multiple(const Form &a, std::int64_t factor, const Form &b, unsigned bits) {
  const auto sum = [&](Wide x, Wide y) -> Wide {
    if (bits == 0) return x + factor * y;
    const auto low = [](Wide value) { return static_cast<std::uint64_t>(value); };
    return sign_extend(low(x) + low(factor) * low(y), bits);
  };
  Form result{sum(a.constant, b.constant)};
  for (unsigned i = 0, j = 0; i < a.size || j < b.size;) {
    const bool in_a = j == b.size || (i < a.size && a.variables[i] <= b.variables[j]);
    const bool in_b = i == a.size || (j < b.size && b.variables[j] <= a.variables[i]);
    const VariableId variable = in_a ? a.variables[i] : b.variables[j];
    const Wide coefficient = sum(in_a ? a.coefficients[i++] : 0, in_b ? b.coefficients[j++] : 0);
    if (coefficient == 0) continue;
    if (result.size == Form::max_terms || magnitude(coefficient) > Form::max_coefficient)
      return std::nullopt;
    result.append(static_cast<std::int64_t>(coefficient), variable);
  }
  return result;
}

Space::Space() {
  variables_.reserve(16);
  narrowings_.reserve(16);
}

void Space::roll_back(const Mark &mark) {
  for (; narrowings_.size() > mark.narrowings; narrowings_.pop_back())
    variables_[narrowings_.back().variable].range = narrowings_.back().before;
  variables_.resize(mark.variables);
  facts_.resize(mark.facts);
  exact_ = mark.exact;
}

Form Space::variable(Interval range, bool free) {
  // An empty range arises only where no point is left, and there any answer is right.
  if (range.low >= range.high) return {range.low};
  Form form;
  form.append(1, variables_.size());
  variables_.push_back({range, free});
  return form;
}

bool Space::all_free(const Form &form) const {
  for (unsigned i = 0; i < form.size; ++i)
    if (!variables_[form.variables[i]].free) return false;
  return true;
}

Form Space::without_points(const Form &form) const {
  Form result{form.constant};
  for (unsigned i = 0; i < form.size; ++i) {
    const Interval range = range_of(form.variables[i]);
    if (range.is_point())
      result.constant += range.low * form.coefficients[i];
    else
      result.append(form.coefficients[i], form.variables[i]);
  }
  return result;
}

bool Space::add_fact(const Form &form, Interval bounds, bool implied) {
  const Interval plain = plain_range(form);
  if (bounds.contains(plain)) return true;
  bounds = bounds.meet(plain);
  if (bounds.empty()) return false;

  Form terms = without_points(form);
  std::int64_t divisor = 0;
  for (unsigned i = 0; i < terms.size; ++i) divisor = std::gcd(divisor, terms.coefficients[i]);
  if (terms.coefficients[0] < 0) divisor = -divisor;
  for (unsigned i = 0; i < terms.size; ++i) terms.coefficients[i] /= divisor;
  bounds = divide_inwards({bounds.low - terms.constant, bounds.high - terms.constant}, divisor);
  terms.constant = 0;
  if (bounds.empty()) return false;

  if (!implied && !all_free(terms)) exact_ = false;
  if (terms.size > 1 && facts_.size() < max_facts)
    facts_.push_back({terms, bounds, implied});
  else if (terms.size > 1 && !implied)
    exact_ = false;
  return narrow(terms, bounds);
}

bool Space::narrow(const Form &form, Interval bounds) {
  const Interval whole = plain_range(form);
  for (unsigned i = 0; i < form.size; ++i) {
    Interval &range = variables_[form.variables[i]].range;
    const Interval own = range.times(form.coefficients[i]);
    const Interval allowed{bounds.low - (whole.high - own.high),
                           bounds.high - (whole.low - own.low)};
    if (allowed.contains(own)) continue;
    const Interval narrowed = divide_inwards(allowed, form.coefficients[i]).meet(range);
    if (narrowed.empty()) return false;
    narrowings_.push_back({form.variables[i], range});
    range = narrowed;
  }
  return true;
}

Interval Space::plain_range(const Form &form) const {
  Interval range{form.constant, form.constant};
  for (unsigned i = 0; i < form.size; ++i)
    range = range + range_of(form.variables[i]).times(form.coefficients[i]);
  return range;
}

Interval Space::range(const Form &form) const {
  const Interval plain = plain_range(form);
  const auto related = [&](const Fact &fact) { return share_variable(fact.form, form); };
  if (form.size < 2 || std::ranges::none_of(facts_, related)) return plain;
  const Decomposition split = decompose(form);
  Interval sum = plain_range(split.rest);
  for (const Part &part : split.parts) sum = sum + part.bounds.times(part.factor);
  return sum.meet(plain).empty() ? plain : sum.meet(plain);
}

/// The facts that still exclude points, those on one sum joined.
std::vector<Space::Fact> Space::binding_facts() const {
  std::vector<Fact> binding;
  for (const Fact &fact : facts_) {
    Form terms = without_points(fact.form);
    const Interval bounds = fact.bounds + Interval{-terms.constant, -terms.constant};
    terms.constant = 0;
    const Interval plain = plain_range(terms);
    if (bounds.contains(plain)) continue;
    const auto twin = std::ranges::find_if(
        binding, [&](const Fact &other) { return other.form.same_terms(terms); });
    if (twin == binding.end())
      binding.push_back({terms, bounds.meet(plain), fact.implied});
    else
      *twin = {terms, twin->bounds.meet(bounds), twin->implied && fact.implied};
  }
  return binding;
}

Decomposition Space::decompose(const Form &form) const {
  Decomposition split{without_points(form)};
  std::vector<Fact> facts = binding_facts();
  // Any choice of parts gives a true equation. Take the one that narrows the span most each time,
  // and any that removes all its variables, since that loses nothing.
  while (!facts.empty()) {
    struct Choice {
      std::size_t fact;
      std::int64_t factor;
      Form rest;
      Wide span;
    };
    std::optional<Choice> best;
    const Wide before = plain_range(split.rest).width();
    for (std::size_t f = 0; f < facts.size(); ++f) {
      const Form &terms = facts[f].form;
      if (facts[f].bounds.empty()) continue;
      for (unsigned i = 0; i < terms.size; ++i) {
        const std::int64_t coefficient = split.rest.coefficient_of(terms.variables[i]);
        if (coefficient == 0 || coefficient % terms.coefficients[i] != 0) continue;
        const std::int64_t factor = coefficient / terms.coefficients[i];
        const std::optional<Form> rest = add_multiple(split.rest, -factor, terms);
        if (!rest) continue;
        const Wide span = facts[f].bounds.times(factor).width() + plain_range(*rest).width();
        if ((span < before || !share_variable(terms, *rest)) && (!best || span < best->span))
          best = {f, factor, *rest, span};
      }
    }
    if (!best) break;
    split.rest = best->rest;
    split.parts.push_back({best->factor, facts[best->fact].form, facts[best->fact].bounds});
    facts.erase(facts.begin() + static_cast<std::ptrdiff_t>(best->fact));
  }
  split.complete = std::ranges::all_of(facts, &Fact::implied);
  return split;
}

} // namespace clcl::metadata
