// The kernel of a spread loop, and what its footprints say of the loop's arrays.
#pragma once

#include "api/state.hpp"
#include "plan/rounds.hpp"

#include <clcl/spread.h>

namespace clcl::spread {

/// Addresses in the program's memory.
using Span = plan::Range;

Span common(Span a, Span b);
inline bool overlap(Span a, Span b) { return !common(a, b).empty(); }
inline bool covers(Span outer, Span inner) {
  return inner.empty() || common(outer, inner) == inner;
}
std::byte *pointer_to(std::uint64_t address);

/// A place in the user's source.
struct Site {
  std::string file;
  int line = 0;
};

/// A fault that belongs to another directive than the one being carried out.
struct Fault : std::runtime_error {
  Fault(Site where, const std::string &message)
      : std::runtime_error(message), site(std::move(where)) {}
  Site site;
};

/// An array as the program names it.
struct Variable {
  Variable(const char *called, const void *start, std::uint64_t element_size, int flags);
  /// Throws if the section cannot be in memory.
  Span section(std::int64_t lower, std::int64_t length) const;
  /// The index of the element that holds the byte at `address`.
  std::int64_t index_at(std::uint64_t address) const;
  /// The elements that `span` touches, and those that it holds in full.
  Span outer(Span span) const;
  Span inner(Span span) const;
  /// `span` as a map clause would spell it.
  std::string spell(Span span) const;

  std::string name;
  std::uint64_t base;
  std::uint64_t element;
  int direction;
};

class Mapping;

/// An array of one loop.
struct Array : Variable {
  Array(Variable variable, std::size_t position, bool written)
      : Variable(std::move(variable)), parameter(position), writes(written) {}

  bool inferred() const { return (direction & ClclSpreadInfer) != 0; }

  std::size_t parameter; ///< The first of its two kernel parameters.
  bool writes;
  /// All of an inferred array, or nothing if its size is not known.
  Span extent;
  /// The loop may leave the ends of `required` alone, though no section names them.
  bool loose = false;
  /// The ends of `required` may not even belong to the array.
  bool guessed = false;
  /// What has to be mapped, and what is used if a data region has it.
  Span required;
  Span wanted;
  /// What the loop may touch, and where that is.
  Span hull;
  std::shared_ptr<Mapping> mapping;
  /// By chunk: the hull of its sections, and later what it may touch.
  std::vector<Span> spans;
};

/// The addresses that some iterations touch in one array. The spans start where an element does.
struct Reach {
  plan::Region certain;
  Span sure; ///< The hull of `certain`.
  Span possible;
};

class Code {
public:
  /// Builds a loop's kernel when it first runs. Thread-safe.
  static const Code &of(const Context &context, const ClclSpreadLoop &loop);
  explicit Code(const Kernel &kernel);

  const std::shared_ptr<exec::Kernel> &kernel() const { return kernel_; }
  /// Whether what the kernel loads decides where it reads or writes through the parameter.
  bool follows_data(std::size_t parameter) const { return follows_data_[parameter]; }
  /// What the iterations touch in each of `arrays`. Of `arguments`, only the user's values count.
  std::vector<Reach> reach(std::vector<exec::Argument> arguments, std::span<const Array> arrays,
                           plan::GroupRange iterations) const;

private:
  std::shared_ptr<exec::Kernel> kernel_;
  metadata::Kernel probe_; ///< From `plan::certain_as_writes`.
  std::vector<bool> follows_data_;
};

/// The value of a `long` parameter.
exec::Argument long_argument(std::int64_t value);

} // namespace clcl::spread
