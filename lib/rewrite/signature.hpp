// Reads declarations: their places in the text, and what a kernel's parameters are.
#pragma once

#include "rewrite/survey.hpp"

namespace clang {
class CallExpr;
class FunctionDecl;
class SourceLocation;
} // namespace clang

namespace clcl::rewrite {

/// The token at `location`, also in an argument of one of OpenCL's macros.
Span token_at(const clang::ASTContext &context, clang::SourceLocation location);

/// `FILE:LINE` in the user's source.
std::string place_of(const clang::ASTContext &context, clang::SourceLocation location);

/// `name` is the place of the callee's name.
Mention mention_of_call(const clang::ASTContext &context, const clang::CallExpr &call,
                        clang::SourceLocation name);

/// Everything about a definition that does not depend on the statements in its body.
Function describe_function(const clang::FunctionDecl &definition);

} // namespace clcl::rewrite
