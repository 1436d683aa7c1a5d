// Prints C's syntax tree as OpenCL C with the same meaning. Every conversion becomes explicit and
// every name is replaced, so the languages' different rules and words never apply.
#pragma once

#include "rewrite/spread/kernel.hpp"
#include "rewrite/spread/origins.hpp"
#include "rewrite/spread/types.hpp"

#include <set>

namespace clcl::rewrite::spread {

/// Translates one loop to a kernel. Every member function may throw `Refusal`.
class Translator {
public:
  /// `draft` has translated the same loop, and so knows where each pointer may come from.
  Translator(const Unit &unit, const Loop &loop, const Translator *draft = nullptr);

  /// The kernel before splitting, without metadata.
  Kernel translate(const Directive &directive);
  /// Whether it divides floats or takes roots, which OpenCL does exactly only with a build option.
  bool divides_floats() const { return divides_floats_; }
  /// Whether it compares pointers. A translator with no draft can then serve only as a draft.
  bool compares_pointers() const { return compares_pointers_; }

private:
  struct Value {
    std::string text;
    /// Where a pointer points, or where any other object is.
    Spaces::Id space = Spaces::private_space;
    /// Which of the host's arrays the pointer or object may lie in.
    Origins::Id origin = Origins::none;
  };

  /// The kernel, or a function for one choice of its pointers' address spaces and origins.
  struct Function {
    std::string name;
    Spaces::Id result = Spaces::private_space;
    Origins::Id result_origin = Origins::none;
    std::map<const clang::VarDecl *, Value> locals;
    /// The captures that the function or its callees use. They follow its own parameters.
    std::set<std::size_t> captures;
    /// The variables that hold the lengths of its own arrays of variable length.
    std::map<const clang::Expr *, std::string> lengths;
    /// Its parameters' lengths, and its `static const` variables, which outlive their blocks.
    std::string prologue;
    bool returns_pointer = false;
  };

  // kernel.cpp
  std::string loop_variable();
  Value capture(const Path &path, CaptureKind kind, clang::QualType type,
                clang::SourceLocation where);
  std::string capture_name(std::size_t index) const;
  std::string capture_type(std::size_t index);
  std::optional<Path> outside_path(const clang::Expr &expression) const;
  Value outside(const Path &path, const clang::Expr &expression, bool by_address);
  void require_writable(const clang::Expr &target) const;
  std::string row_length(clang::QualType row, clang::SourceLocation where);

  // statements.cpp
  std::string statement(const clang::Stmt *node);
  std::string bare_statement(const clang::Stmt &node);
  std::string block(const clang::Stmt *node);
  std::string declare(const clang::VarDecl &variable, Spaces::Id space, Origins::Id start);
  std::string define_lengths(clang::QualType type);
  std::string define(const clang::VarDecl &variable, const clang::Expr *initializer);
  const Function &instantiate(const clang::FunctionDecl &callee,
                              const std::vector<Value> &arguments, clang::SourceLocation where);

  // pointers.cpp
  /// Notes that the pointer `target` may get the value of `source`.
  void assign(const Value &target, const Value &source, clang::SourceLocation where);
  /// An expression that is tested for zero or null.
  std::string condition(const clang::Expr *node);
  /// A comparison or a difference of two pointers.
  Value relate(const clang::BinaryOperator &node, const Value &left, const Value &right);
  /// The host's address for a pointer that has just one origin, the capture `index`.
  std::string host_address(const Value &pointer, std::size_t index);

  // expressions.cpp
  Value value(const clang::Expr *node);
  std::optional<std::string> literal(const clang::Expr &node);
  Value converted(const Value &operand, const clang::Expr &result);
  Value conversion(const clang::CastExpr &node);
  Value unary(const clang::UnaryOperator &node);
  Value binary(const clang::BinaryOperator &node);
  Value subscript(const clang::ArraySubscriptExpr &node);
  Value call(const clang::CallExpr &node);
  std::string initializers(const clang::InitListExpr &node);

  const Unit &unit_;
  const clang::ASTContext &context_;
  const Loop &loop_;
  const Translator *draft_;
  Types types_;
  Spaces spaces_;
  Origins origins_;
  Kernel kernel_;
  Function body_;
  Function *current_ = &body_;
  /// For each parameter: its address space, and its origins as far as they were known at the call.
  using Signature = std::vector<std::pair<Spaces::Id, Origins::Set>>;
  std::map<std::pair<const clang::FunctionDecl *, Signature>, Function> functions_;
  std::set<const clang::FunctionDecl *> callers_;
  std::string definitions_;
  /// For each captured array of variable length, the host's expression for that length.
  std::map<const clang::Expr *, std::string> lengths_;
  std::size_t names_ = 0;
  unsigned inner_loops_ = 0;
  unsigned line_ = 0;
  bool divides_floats_ = false;
  bool compares_pointers_ = false;
};

} // namespace clcl::rewrite::spread
