// Affine forms over integer variables, and what is known about those variables at one access.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace clcl::metadata {

/// Holds any value of a `Form` without overflow, given the limits below.
using Wide = __int128_t;

constexpr Wide power_of_two(unsigned exponent) { return Wide{1} << exponent; }
constexpr Wide magnitude(Wide value) { return value < 0 ? -value : value; }
/// Rounds towards minus infinity. `divisor` is positive.
Wide floor_divide(Wide value, Wide divisor);

/// The integers from `low` to `high`, both included.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  bool empty() const { return low > high; }
  bool is_point() const { return low == high; }
  Wide width() const { return high - low; }
  bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  Interval meet(Interval other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  Interval join(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Interval times(Wide factor) const {
    return factor < 0 ? Interval{high * factor, low * factor}
                      : Interval{low * factor, high * factor};
  }
  Interval operator+(Interval other) const { return {low + other.low, high + other.high}; }
};

using VariableId = std::uint32_t;

/// `constant` plus a sum of multiples of variables, which are in ascending order.
struct Form {
  static constexpr unsigned max_terms = 8;
  static constexpr Wide max_coefficient = power_of_two(52);

  Wide constant = 0;
  std::array<std::int64_t, max_terms> coefficients{};
  std::array<VariableId, max_terms> variables{};
  unsigned size = 0;

  void append(std::int64_t coefficient, VariableId variable) {
    coefficients[size] = coefficient;
    variables[size++] = variable;
  }
  std::int64_t coefficient_of(VariableId variable) const;
  bool same_terms(const Form &other) const;
};

bool share_variable(const Form &a, const Form &b);

/// `a + factor * b`, exactly if `bits` is 0 and modulo 2^bits otherwise. Absent if it exceeds the
/// limits of a form.
std::optional<Form> add_multiple(const Form &a, std::int64_t factor, const Form &b,
                                 unsigned bits = 0);

/// `factor * form`, where `form` has no constant and is known to lie in `bounds`.
struct Part {
  std::int64_t factor = 1;
  Form form;
  Interval bounds;
};

/// A form written as `rest` plus parts that known facts bound.
struct Decomposition {
  Form rest;
  std::vector<Part> parts;
  /// The parts stand for every fact that a guard has imposed.
  bool complete = true;
};

/// Variables with their ranges, and facts that bound sums of several. Changes can be undone.
///
/// A variable is free if each of its values really occurs, together with any values of the other
/// free variables: an id, or the counter of a simple loop.
class Space {
public:
  struct Mark {
    std::size_t variables, narrowings, facts;
    bool exact;
  };

  Space();
  Mark mark() const { return {variables_.size(), narrowings_.size(), facts_.size(), exact_}; }
  void roll_back(const Mark &mark);

  /// A new variable, or a constant if `range` is a point. `range` lies within plus or minus 2^64.
  Form variable(Interval range, bool free = false);
  Interval range_of(VariableId variable) const { return variables_[variable].range; }
  bool all_free(const Form &form) const;
  void set_free(VariableId variable, bool free) { variables_[variable].free = free; }

  /// Keeps only the points at which `form` lies in `bounds`. False if certainly none are left.
  bool constrain(const Form &form, Interval bounds) { return add_fact(form, bounds, false); }
  /// Records bounds that hold at every point anyway, but that the ranges alone do not show.
  void note(const Form &form, Interval bounds) { add_fact(form, bounds, true); }

  /// Whether every point of the free variables that is left satisfies all guards seen so far.
  bool exact() const { return exact_; }
  void lose_exactness() { exact_ = false; }

  /// Contain every value of the form. The first ignores the facts.
  Interval plain_range(const Form &form) const;
  Interval range(const Form &form) const;
  Decomposition decompose(const Form &form) const;

private:
  struct Variable {
    Interval range;
    bool free;
  };
  struct Narrowing {
    VariableId variable;
    Interval before;
  };
  struct Fact {
    Form form; ///< No constant, no common divisor, and a positive first coefficient.
    Interval bounds;
    bool implied;
  };

  bool add_fact(const Form &form, Interval bounds, bool implied);
  bool narrow(const Form &form, Interval bounds);
  Form without_points(const Form &form) const;
  std::vector<Fact> binding_facts() const;

  std::vector<Variable> variables_;
  std::vector<Narrowing> narrowings_;
  std::vector<Fact> facts_;
  bool exact_ = true;
};

} // namespace clcl::metadata
