// Turns expressions into affine forms, with the real values of one launch.
#pragma once

#include "metadata/affine.hpp"
#include "metadata/footprint.hpp"

#include <cmath>

namespace clcl::metadata {

/// Evaluates a kernel's expressions for all work-items of a box at once.
///
/// The form of a node equals its value modulo 2^bits, so sums and products need no test. Wrapping
/// is tested where a value is read as a signed or unsigned number, by which time the guards have
/// narrowed the variables. Whatever is not affine becomes a new variable with a range.
class Evaluator {
public:
  struct Mark {
    Space::Mark space;
    std::size_t values, derived;
  };

  /// The count of a loop for which no bound was found. No device gets that far.
  static constexpr Wide unbounded = power_of_two(63) - 1;

  /// Keeps references to all its arguments.
  Evaluator(const Kernel &kernel, const Grid &grid, std::span<const Argument> arguments,
            const Box &box);

  const Space &space() const { return space_; }
  Mark mark() const { return {space_.mark(), values_.size(), derived_.size()}; }
  /// Forgets all that was assumed or evaluated since the mark.
  void roll_back(const Mark &mark);

  /// Takes a one-bit expression as true from now on. False if it certainly never is.
  bool assume(ExprId condition);
  /// Makes a node that has not been evaluated a free variable. `range` is no point.
  VariableId vary(ExprId id, Interval range);
  /// The value of a node as a signed number.
  Form signed_value(ExprId id) { return number(id, true); }
  /// A bound on how often any work-item goes round the loop after entering it once.
  Wide rounds(std::uint32_t loop);

private:
  /// The quotient of `source` by `divisor`, or `source` wrapped into the window that starts at
  /// `low` and has `divisor` values. Asking twice gives the same variable.
  struct Derived {
    Form source;
    Wide divisor;
    std::optional<Wide> low;
    Form result;
  };
  /// Counts a recursive step while it lives.
  class Step {
  public:
    explicit Step(Evaluator &evaluator) : evaluator_(evaluator) {
      evaluator.steps_ = evaluator.depth_++ == 0 ? 0 : evaluator.steps_ + 1;
      ++evaluator.all_steps_;
    }
    Step(const Step &) = delete;
    ~Step() { --evaluator_.depth_; }

  private:
    Evaluator &evaluator_;
  };
  /// For one question, or for all that are left.
  bool exhausted() const { return depth_ > 200 || steps_ > 20000 || all_steps_ > 250000; }

  static Interval window(unsigned bits, bool is_signed);
  const Expr &node(ExprId id) const { return kernel_.expressions[id]; }

  // evaluator.cpp
  Form value(ExprId id);
  void remember(ExprId id, const Form &form);
  Form compute(ExprId id);
  Form leaf(ExprId id);
  Form load(const Expr &expr);
  Form anything(unsigned bits) { return space_.variable(window(bits, bits > 1)); }
  Form sum(const Form &a, std::int64_t factor, const Form &b, unsigned bits);
  Form difference(const Form &a, const Form &b);
  std::optional<Form> fit(const Form &form, Interval target) const;
  Form number(ExprId id, bool is_signed);
  Form derive(const Form &source, Wide divisor, std::optional<Wide> low, Interval range);

  // evaluator_arithmetic.cpp
  Form binary(const Expr &expr);
  Form product(const Expr &expr);
  Form floor_quotient(const Form &form, Wide divisor);
  Form floor_remainder(const Form &form, Wide divisor);
  Form division(const Expr &expr);
  Form shift(const Expr &expr);
  Form bitwise(const Expr &expr);
  Form extremum(const Expr &expr);

  // evaluator_conditions.cpp
  Form slack(const Expr &comparison);
  Form compare(const Expr &comparison);
  bool assume_comparison(const Expr &comparison, bool holds);
  Form select(const Expr &expr);
  Form counter(ExprId id);
  Wide first_failure(ExprId counter, ExprId condition);
  bool fails_for_good(ExprId condition, VariableId counter);

  // evaluator_floats.cpp
  /// Bounds on a float. If neither is finite, it may be no number.
  struct Real {
    double low = -HUGE_VAL, high = HUGE_VAL;
  };
  Real real(ExprId id);
  Real real_arithmetic(const Expr &expr);
  Form rounded(const Expr &expr);

  const Kernel &kernel_;
  const Grid &grid_;
  std::span<const Argument> arguments_;
  Space space_;
  std::array<Form, 3> global_ids_, group_ids_, local_ids_;
  std::vector<std::uint32_t> slots_; ///< For each node, one more than its index in `values_`, or 0.
  std::vector<std::pair<ExprId, Form>> values_;
  std::vector<Derived> derived_;
  unsigned depth_ = 0;
  unsigned steps_ = 0;
  std::uint64_t all_steps_ = 0;
};

} // namespace clcl::metadata
