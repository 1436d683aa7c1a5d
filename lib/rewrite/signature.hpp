// Reads declarations: their places in the text, and what a kernel's parameters are.
#pragma once

#include "rewrite/pragmas.hpp"
#include "rewrite/survey.hpp"

namespace clang {
class ASTContext;
class CallExpr;
class FunctionDecl;
class PredefinedExpr;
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

/// The types of the parameters, which are what tells overloads apart, also in different sources.
std::string overload_signature(const clang::FunctionDecl &function);

/// Replaces `__func__` or its like by its value, which then outlasts a renaming.
Edit spell_out(const clang::ASTContext &context, const clang::PredefinedExpr &name);

FunctionBody body_of(const clang::FunctionDecl &definition);

/// Everything about a definition that does not depend on the statements in its body.
Function describe_function(const clang::FunctionDecl &definition);

} // namespace clcl::rewrite
