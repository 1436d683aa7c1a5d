// C's types as OpenCL C has to spell them.
#pragma once

#include "rewrite/spread/text.hpp"

#include <map>

namespace clcl::rewrite::spread {

/// Infers the address spaces of pointers, which C does not have. A pointer starts with an open
/// space, and takes that of whatever it is assigned or compared with.
class Spaces {
public:
  using Id = std::size_t;
  static constexpr Id private_space = 0;
  static constexpr Id global_space = 1;

  Id open();
  Id root(Id space) const;
  /// Throws `Refusal` if one is private and the other global.
  void join(Id a, Id b, clang::SourceLocation where);
  /// Stands for the qualifier until `resolve` replaces it.
  static std::string placeholder(Id space);
  std::string resolve(std::string_view text) const;

private:
  std::vector<Id> parents_{private_space, global_space};
};

/// An identifier that is neither OpenCL's nor, for another `number`, the same.
std::string device_name(std::string_view name, std::size_t number);

/// Names types that have the host's size and layout. Everything throws `Refusal` at `where`.
class Types {
public:
  explicit Types(const clang::ASTContext &context) : context_(context) {}

  /// `space` is where a pointer points. A pointer to rows of variable length points to their
  /// elements.
  std::string name(clang::QualType type, clang::SourceLocation where,
                   Spaces::Id space = Spaces::private_space);
  static std::string field_name(const clang::FieldDecl &field);
  /// The definitions of all that has been named.
  std::string definitions() const;

private:
  std::string scalar(clang::QualType type, clang::SourceLocation where);
  std::string record(const clang::RecordDecl &record, clang::SourceLocation where);

  const clang::ASTContext &context_;
  std::map<const clang::Type *, std::string> names_;
  std::string definitions_;
  bool uses_double_ = false;
};

} // namespace clcl::rewrite::spread
