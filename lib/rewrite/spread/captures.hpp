// What a loop uses of the host's variables.
#pragma once

#include "rewrite/spread/text.hpp"

namespace clcl::rewrite::spread {

/// A variable, or a member reached from one, such as `grid->cells`.
struct Path {
  const clang::VarDecl *root = nullptr;
  std::string text;
  /// The pointers that `text` follows, in their order.
  std::vector<std::string> pointers = {};
  bool has_address = true; ///< False for a `register` variable or a bit-field.
  /// It ends a struct that a pointer leads to, so an array may go on past its declared size.
  bool open_ended = false;

  bool operator==(const Path &) const = default;
};

/// With `through_any_pointer` false, `->` is followed only into structs that hold pointers. Others
/// can be elements of an array on the device.
std::optional<Path> path_of(const clang::Expr &expression, bool through_any_pointer);

enum class CaptureKind : std::uint8_t {
  Value,   ///< Copied when the loop starts.
  Array,   ///< An array or a pointer.
  Object,  ///< Not an array, but its address is needed. It is only read.
  Address, ///< Where the host has an `Array` or `Object` of this path, as a number.
};

struct Capture {
  Path path;
  CaptureKind kind = CaptureKind::Value;
  clang::QualType type;
  clang::SourceLocation first_use;
  /// Only functions that the loop calls use it, so its name may mean something else at the loop.
  bool remote = true;
  /// What the analysis found.
  bool written = false;

  bool is_mapped() const { return kind == CaptureKind::Array || kind == CaptureKind::Object; }
};

/// Whether `type`, or a member or element of it at any depth, passes `test`.
bool holds(const clang::Type &type, bool (clang::Type::*test)() const);

/// What an array or pointer has, of however many dimensions. `char` for `void *`.
clang::QualType element_type(const clang::ASTContext &context, clang::QualType type);

/// What one subscript of an array or pointer gives, or else null.
clang::QualType row_type(const clang::ASTContext &context, clang::QualType type);

} // namespace clcl::rewrite::spread
