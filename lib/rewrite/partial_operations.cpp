#include "rewrite/partial_operations.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

/// The operand whose value may leave the operation without a defined result, or null.
const clang::Expr *critical_operand(const clang::Expr &operation) {
  const bool gives_integers = operation.getType()->hasIntegerRepresentation();
  if (const auto *cast = llvm::dyn_cast<clang::CastExpr>(&operation))
    return cast->getCastKind() == clang::CK_FloatingToIntegral ? cast->getSubExpr() : nullptr;
  if (const auto *call = llvm::dyn_cast<clang::CallExpr>(&operation)) {
    const clang::FunctionDecl *callee = call->getDirectCallee();
    const bool converts = gives_integers && callee && call->getNumArgs() == 1 &&
                          callee->getName().startswith("convert_") &&
                          call->getArg(0)->getType()->hasFloatingRepresentation();
    return converts ? call->getArg(0) : nullptr;
  }
  const auto *binary = llvm::dyn_cast<clang::BinaryOperator>(&operation);
  if (!binary || !gives_integers) return nullptr;
  const clang::BinaryOperatorKind kind = binary->getOpcode();
  const bool divides = kind == clang::BO_Div || kind == clang::BO_Rem ||
                       kind == clang::BO_DivAssign || kind == clang::BO_RemAssign;
  const bool converts =
      binary->isCompoundAssignmentOp() && binary->getRHS()->getType()->hasFloatingRepresentation();
  return divides || converts ? binary->getRHS() : nullptr;
}

/// The texts to put before and after an operand of this type.
std::pair<std::string, std::string> wrapping(const clang::ASTContext &context, clang::QualType type,
                                             std::string_view zero) {
  const auto *vector = type->getAs<clang::VectorType>();
  const std::uint64_t bits = context.getTypeSize(vector ? vector->getElementType() : type);
  const std::string width = vector ? std::to_string(vector->getNumElements()) : "";
  if (type->hasFloatingRepresentation()) {
    const char *real = bits == 16 ? "half" : bits == 32 ? "float" : "double";
    const char *whole = bits == 16 ? "short" : bits == 32 ? "int" : "long";
    return {fmt::format(" as_{0}{2}(({1}{2})(as_{1}{2}((", real, whole, width),
            fmt::format(")) ^ {}))", zero)};
  }
  if (vector) return {"((", fmt::format(") | {})", zero)};
  // Any divisor but 0 stays visible. A narrow one may divide a vector, and so must stay narrow.
  const std::string cast =
      bits >= 32 ? ""
                 : fmt::format("({}{})", type->isSignedIntegerType() ? "" : "unsigned ",
                               bits == 8 ? "char" : "short");
  return {cast + "((", fmt::format(") ?: {})", zero)};
}

/// The offset of the last byte of the expression in `range`. Clang's own range leaves out the last
/// parenthesis of a vector literal with one value.
std::size_t last_byte(const clang::ASTContext &context, clang::CharSourceRange range) {
  const clang::SourceManager &sources = context.getSourceManager();
  const auto [file, first] = sources.getDecomposedLoc(range.getBegin());
  const llvm::StringRef text = sources.getBufferData(file);
  clang::Lexer lexer(sources.getLocForStartOfFile(file), context.getLangOpts(), text.begin(),
                     text.begin() + first, text.end());
  const std::size_t least_end = sources.getFileOffset(range.getEnd());
  std::size_t end = first;
  clang::Token token{};
  for (int depth = 0; (end < least_end || depth > 0) && !lexer.LexFromRawLexer(token);) {
    depth += int(token.is(clang::tok::l_paren)) - int(token.is(clang::tok::r_paren));
    end = sources.getFileOffset(token.getEndLoc());
  }
  return end - 1;
}

} // namespace

std::optional<metadata::HiddenOperand> hide_operand(const clang::ASTContext &context,
                                                    const clang::Expr &operation,
                                                    std::string_view zero) {
  const clang::Expr *operand = critical_operand(operation);
  if (!operand || operand->isEvaluatable(context)) return std::nullopt;
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::CharSourceRange range = clang::Lexer::makeFileCharRange(
      clang::CharSourceRange::getTokenRange(operand->getSourceRange()), sources,
      context.getLangOpts());
  if (range.isInvalid()) return std::nullopt;
  // The text is wrapped, so its type counts, and not one that it is converted to.
  auto [before, after] = wrapping(context, operand->IgnoreImpCasts()->getType(), zero);
  return metadata::HiddenOperand{sources.getFileOffset(range.getBegin()), last_byte(context, range),
                                 std::move(before), std::move(after)};
}

} // namespace clcl::rewrite
