#include "rewrite/fuse/survey.hpp"

#include "frontend/parse.hpp"
#include "rewrite/signature.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Basic/SourceManager.h>
#include <map>

namespace clcl::rewrite {
namespace {

bool lives_in(const clang::Decl *declaration, clang::LangAS space) {
  const auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration);
  return variable && !variable->hasExternalStorage() &&
         variable->getType().getAddressSpace() == space;
}

// NOLINTBEGIN(readability-identifier-naming): the visitor finds its methods by Clang's names.
class FusionSurveyor : public clang::RecursiveASTVisitor<FusionSurveyor> {
public:
  FusionSurveyor(clang::ASTContext &context, FusionSurvey &result)
      : context_(context), sources_(context.getSourceManager()), result_(result) {}

  void survey_program() {
    for (clang::Decl *declaration : context_.getTranslationUnitDecl()->decls()) {
      if (!is_users(*declaration)) continue;
      const auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      current_ = nullptr;
      if (function && function->doesThisDeclarationHaveABody()) begin_definition(*function);
      TraverseDecl(declaration);
    }
  }

  bool VisitNamedDecl(clang::NamedDecl *declaration) {
    if (llvm::isa<clang::ParmVarDecl, clang::FieldDecl>(declaration) ||
        !declaration->getIdentifier() || !is_users(*declaration->getCanonicalDecl()))
      return true;
    if (declaration->isDefinedOutsideFunctionOrMethod() ||
        (!llvm::isa<clang::VarDecl>(declaration) && moves(declaration->getLocation())))
      result_.file_scope_names.insert(declaration->getNameAsString());
    return true;
  }

  bool VisitFunctionDecl(clang::FunctionDecl *function) {
    for (const clang::Attr *attribute : function->attrs())
      if (llvm::isa<clang::OpenCLKernelAttr, clang::ReqdWorkGroupSizeAttr,
                    clang::WorkGroupSizeHintAttr, clang::VecTypeHintAttr,
                    clang::OpenCLIntelReqdSubGroupSizeAttr>(attribute))
        result_.kernel_markers.insert(span_of(attribute->getRange()));
    return true;
  }

  bool VisitCallExpr(clang::CallExpr *call) {
    const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(call->getCallee()->IgnoreParenImpCasts());
    const auto *callee = name ? llvm::dyn_cast<clang::FunctionDecl>(name->getDecl()) : nullptr;
    if (!callee || callee->isDefined()) return true;
    const ExternalCall record{callee->getNameAsString(),
                              mention_of_call(context_, *call, name->getLocation()),
                              call->getNumArgs(), !is_users(*callee)};
    if (record.is_builtin) result_.builtin_words.insert(record.mention.name);
    if (current_ && body_.contains(record.mention.name)) current_->external_calls.push_back(record);
    return true;
  }

  bool VisitGCCAsmStmt(clang::GCCAsmStmt *statement) {
    const llvm::StringRef text = statement->getAsmString()->getString();
    if (current_ && (text.contains("%tid") || text.contains("%ntid")))
      current_->shape_register = token_at(context_, statement->getAsmLoc());
    return true;
  }

  bool VisitExtVectorElementExpr(clang::ExtVectorElementExpr *selection) {
    result_.builtin_words.insert(token_at(context_, selection->getAccessorLoc()));
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr *reference) {
    if (const auto found = variables_.find(reference->getDecl()); found != variables_.end())
      (*found->second.first)[found->second.second].uses.insert(
          token_at(context_, reference->getLocation()));
    const auto *variable = llvm::dyn_cast<clang::VarDecl>(reference->getDecl());
    if (variable && variable->isLocalVarDeclOrParm() &&
        !lives_in(variable, clang::LangAS::opencl_constant) && moves(reference->getLocation()))
      current_->bound_constant = token_at(context_, reference->getLocation());
    return true;
  }

private:
  bool is_users(const clang::Decl &declaration) const {
    return !declaration.isImplicit() &&
           sources_.isWrittenInMainFile(sources_.getFileLoc(declaration.getLocation()));
  }

  /// Whether the token is in one of the `constant_declarations`.
  bool moves(clang::SourceLocation location) const {
    if (!current_ || current_->constant_declarations.empty()) return false;
    const Span token = token_at(context_, location);
    const auto next =
        std::ranges::upper_bound(current_->constant_declarations, token.offset, {}, &Span::offset);
    return next != current_->constant_declarations.begin() && std::prev(next)->contains(token);
  }

  Span span_of(clang::SourceRange range) const {
    const clang::CharSourceRange written = sources_.getExpansionRange(range);
    const std::size_t begin = token_at(context_, written.getBegin()).offset;
    return {begin, token_at(context_, written.getEnd()).end() - begin};
  }

  /// Clang's ranges can leave out leading attributes.
  Span declaration_span(clang::SourceRange range) const {
    const Span span = span_of(range);
    const Tokens &tokens = result_.tokens;
    const std::size_t begin =
        tokens.code[tokens.declaration_start(tokens.index_at(span.offset))].span.offset;
    return {begin, span.end() - begin};
  }

  void begin_definition(const clang::FunctionDecl &function) {
    current_ = &result_.definitions.emplace_back();
    variables_.clear();
    current_->extent = declaration_span(function.getSourceRange());
    current_->first_line = sources_.getPresumedLineNumber(
        sources_.getComposedLoc(sources_.getMainFileID(), current_->extent.offset));
    current_->name = token_at(context_, function.getLocation());
    body_ = result_.bodies.emplace_back(body_of(function)).extent;
    if (!function.hasAttr<clang::OpenCLKernelAttr>()) return;
    if (const clang::FunctionTypeLoc type = function.getFunctionTypeLoc())
      current_->parameter_list = token_at(context_, type.getLParenLoc()).end();
    for (const clang::ParmVarDecl *parameter : function.parameters())
      current_->parameter_names.push_back(token_at(context_, parameter->getLocation()).offset);
    find_kernel_variables(*function.getBody());
  }

  /// The language allows them only in the outermost scope.
  void find_kernel_variables(const clang::Stmt &body) {
    std::vector<Span> &movable = current_->constant_declarations;
    std::size_t needed = 0;
    for (const clang::Stmt *child : body.children()) {
      const auto *statement = llvm::dyn_cast<clang::DeclStmt>(child);
      if (!statement) continue;
      const std::size_t constants = current_->constants.size();
      bool only_types = true;
      for (const clang::Decl *declaration : statement->decls()) {
        only_types = only_types && llvm::isa<clang::TypeDecl>(declaration);
        if (lives_in(declaration, clang::LangAS::opencl_local)) add(*declaration, current_->locals);
        if (lives_in(declaration, clang::LangAS::opencl_constant))
          add(*declaration, current_->constants);
      }
      const bool has_constants = current_->constants.size() > constants;
      if (only_types || has_constants)
        movable.push_back(declaration_span(statement->getSourceRange()));
      if (has_constants) needed = movable.size();
    }
    movable.resize(needed);
  }

  void add(const clang::Decl &declaration, std::vector<KernelVariable> &list) {
    const auto &variable = llvm::cast<clang::VarDecl>(declaration);
    variables_[&variable] = {&list, list.size()};
    list.push_back({token_at(context_, variable.getLocation()),
                    {},
                    std::uint64_t(context_.getTypeSizeInChars(variable.getType()).getQuantity()),
                    std::uint64_t(context_.getDeclAlign(&variable).getQuantity())});
  }

  clang::ASTContext &context_;
  const clang::SourceManager &sources_;
  FusionSurvey &result_;
  Definition *current_ = nullptr;
  Span body_;
  /// Those of `current_`: a list of it, and an index.
  std::map<const clang::Decl *, std::pair<std::vector<KernelVariable> *, std::size_t>> variables_;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

FusionSurvey survey_for_fusion(const frontend::Parsed &program, const std::string &text) {
  FusionSurvey result{survey(program), Tokens(text, program.tree().getLangOpts())};
  FusionSurveyor(program.tree(), result).survey_program();
  for (const Function &function : result.functions)
    if (program.is_builtin(function.name)) result.builtin_names.insert(function.name);
  return result;
}

} // namespace clcl::rewrite
