// Random indices and conditions. None overflows a signed type, and each index has known bounds.
#pragma once

#include "draft.hpp"

namespace clcl::test {

/// An `int` expression that stays within these bounds in every launch.
struct Value {
  std::string text;
  int low = 0, high = 0;
};

/// A coordinate that counts from 0, and how many values it takes in the launch.
struct Digit {
  Value value, extent;
};

/// An index from 0, which may be used only under its guard if it has one.
struct Index {
  std::string setup; ///< Declares `name`.
  std::string name, guard;
  int count = 0;

  std::string around(const std::string &statement) const;
};

class Expressions {
public:
  explicit Expressions(Draft &draft) : draft_(draft), random_(draft.random) {}

  /// Anything, which may depend on loaded data through the kernel's `uint h`.
  Value any(int depth);
  std::string condition(int depth);
  /// An argument that differs from launch to launch.
  Value knob(int low, int high);

  /// Digits that together tell apart the work-items of a launch, of a group, or the groups.
  std::vector<Digit> item_digits();
  std::vector<Digit> local_digits();
  std::vector<Digit> group_digits();
  /// One number that differs wherever the digits do. If `dense`, it leaves no gaps.
  Digit combine(std::vector<Digit> digits, bool dense);
  /// Maps different keys to different values.
  Value scramble(const Value &key);

  /// Brings a value below `most`. If `injective`, different values stay different.
  Index index(Value value, int most, bool injective);

  std::vector<Value> counters; ///< Of the loops around the current statement.

private:
  std::string query(const char *function, int dimension);
  Digit digit(const char *id, const char *size, int dimension, int most, bool fixed);
  Digit coordinate(int dimension);
  Value leaf();
  Value wrapped(const Value &a);
  Value with_constant(const Value &a);
  Value binary(const Value &a, const Value &b);

  Draft &draft_;
  Random &random_;
};

} // namespace clcl::test
