// Expressions in a C-like notation for people.
#pragma once

#include "analysis/names.hpp"
#include "metadata/program.hpp"

#include <map>

namespace clcl::analysis {

/// Spells a kernel's expressions with the names of its parameters, members and loop variables.
/// Casts to `int` and wider are left out, unknown values are `?0`, `?1`, ..., and the depths of a
/// long expression `...`. How often the loop of `j` has gone round is `rounds(j)`, unless that is
/// `j` itself. It refers to the kernel and the names that it was made from.
class Notation {
public:
  Notation(const metadata::Kernel &kernel, const SourceNames &names);

  std::string expression(metadata::ExprId id) const;
  /// Joined by `&&`.
  std::string conditions(std::span<const metadata::ExprId> ids) const;
  /// The memory that an access with an offset touches in a buffer, such as `points[i].x` or
  /// `4 elements from a[i * 4]`, and in bytes where the offset does not show whole elements.
  std::string memory(const metadata::Access &access) const;
  /// Such as "loop j counts from 1 in steps of 2 while j < n".
  std::string loop(std::uint32_t index) const;

private:
  class Speller;
  struct NamedLoop {
    std::string name;
    std::optional<metadata::ExprId> value; ///< Of its variable, if it has one.
  };

  const metadata::Kernel &kernel_;
  const SourceNames &names_;
  std::vector<NamedLoop> loops_;
  std::map<metadata::ExprId, std::string> variables_; ///< Their names, by their values.
};

/// Whether any of the expressions depends on the counter of `loop`.
bool uses_counter(const metadata::Kernel &kernel, std::span<const metadata::ExprId> roots,
                  std::uint32_t loop);

} // namespace clcl::analysis
