// Operations that OpenCL C gives some value for all operands, but that a compiler takes as
// unreachable once it can see that an operand is out of range: integer division, and conversion
// from floating point to integers. A variant's constants could let it see that.
#pragma once

#include "metadata/program.hpp"

namespace clang {
class ASTContext;
class Expr;
} // namespace clang

namespace clcl::rewrite {

/// How a variant hides the operand of `operation` from the compiler, with its place in the
/// preprocessed text. Absent for any other operation, and for an operand that is a constant
/// already. `zero` names a `char` that is 0 in a way that the compiler cannot know.
std::optional<metadata::HiddenOperand>
hide_operand(const clang::ASTContext &context, const clang::Expr &operation, std::string_view zero);

} // namespace clcl::rewrite
