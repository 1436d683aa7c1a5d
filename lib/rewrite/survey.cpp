#include "rewrite/survey.hpp"

#include "analysis/assembly.hpp"
#include "frontend/parse.hpp"
#include "rewrite/partial_operations.hpp"
#include "rewrite/signature.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/RecursiveASTVisitor.h>
#include <fmt/core.h>
#include <map>

namespace clcl::rewrite {
namespace {

/// Finds the writable program-scope variable that `statement` names, or that it can reach through
/// the initialisers of the constant ones that it names.
const clang::VarDecl *find_writable(const clang::Stmt *statement,
                                    llvm::DenseSet<const clang::VarDecl *> &harmless) {
  if (!statement) return nullptr;
  if (const auto *reference = llvm::dyn_cast<clang::DeclRefExpr>(statement)) {
    const auto *variable = llvm::dyn_cast<clang::VarDecl>(reference->getDecl());
    if (!variable || !variable->hasGlobalStorage()) return nullptr;
    const clang::QualType type = variable->getASTContext().getBaseElementType(variable->getType());
    if (type.getAddressSpace() == clang::LangAS::opencl_global && !type.isConstQualified())
      return variable;
    if (!harmless.insert(variable).second) return nullptr;
    const clang::VarDecl *found = find_writable(variable->getAnyInitializer(), harmless);
    if (found) harmless.erase(variable);
    return found;
  }
  for (const clang::Stmt *child : statement->children())
    if (const clang::VarDecl *found = find_writable(child, harmless)) return found;
  return nullptr;
}

// NOLINTBEGIN(readability-identifier-naming): the visitor finds its methods by Clang's names.
class Surveyor : public clang::RecursiveASTVisitor<Surveyor> {
public:
  Surveyor(const frontend::Parsed &program, Survey &result)
      : program_(program), context_(program.tree()), result_(result) {}

  void survey_program() {
    const auto declarations = context_.getTranslationUnitDecl()->decls();
    for (const clang::Decl *declaration : declarations) {
      const auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (!function || !function->doesThisDeclarationHaveABody()) continue;
      indices_[function] = result_.functions.size();
      Function &described = result_.functions.emplace_back(describe_function(*function));
      if (!program_.is_builtin(described.name)) continue;
      described.overloaded = true;
      builtin_overloads_.emplace(function->getIdentifier(), function);
    }
    for (clang::Decl *declaration : declarations) {
      if (const auto found = indices_.find(declaration); found != indices_.end()) {
        current_ = &result_.functions[found->second];
        TraverseStmt(declaration->getBody());
        current_ = nullptr;
        surveyed_body_ = declaration->getBody();
      }
      TraverseDecl(declaration);
    }
  }

  /// A function's signature is outside its body: the added parameters are not in scope there.
  bool dataTraverseStmtPre(clang::Stmt *statement) { return statement != surveyed_body_; }

  bool VisitExpr(clang::Expr *operation) {
    if (auto operand = current_ ? hide_operand(context_, *operation, zero_) : std::nullopt)
      result_.hidden_operands.push_back(std::move(*operand));
    return true;
  }

  bool VisitCallExpr(clang::CallExpr *call) {
    const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(call->getCallee()->IgnoreParenImpCasts());
    const auto *callee = name ? llvm::dyn_cast<clang::FunctionDecl>(name->getDecl()) : nullptr;
    if (!callee) {
      obstruct(current_, "a block or a function pointer is called", call->getExprLoc());
      return true;
    }
    called_.insert(name);
    check_early_call(*callee, name->getLocation());
    Call record;
    if (const auto index = index_of(*callee))
      record.callee = *index;
    else if (const auto builtin = find_work_item_function(callee->getName(), call->getNumArgs()))
      record.callee = *builtin;
    else
      return true;
    record.mention = mention_of_call(context_, *call, name->getLocation());
    (current_ ? current_->calls : result_.outer_calls).push_back(record);
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr *reference) {
    const clang::SourceLocation location = reference->getLocation();
    if (const auto *function = llvm::dyn_cast<clang::FunctionDecl>(reference->getDecl())) {
      if (!called_.erase(reference)) note_indirect_use(*function, location);
    } else if (reference->getType()->isBlockPointerType()) {
      obstruct(current_, "a block is used", location);
    } else if (const auto *parameter = llvm::dyn_cast<clang::ParmVarDecl>(reference->getDecl())) {
      if (!current_) note_use_in_signature(*parameter, location);
    } else if (current_ && !current_->shared_state) {
      if (const clang::VarDecl *variable = find_writable(reference, harmless_))
        current_->shared_state =
            fmt::format("program-scope variable '{}' is used at {}, and each device has its own",
                        variable->getNameAsString(), place_of(context_, location));
    }
    return true;
  }

  bool VisitBlockExpr(clang::BlockExpr *block) {
    obstruct(current_, "a block is used", block->getCaretLocation());
    return true;
  }

  bool VisitPredefinedExpr(clang::PredefinedExpr *name) {
    if (current_ && current_->overloaded)
      result_.function_names.push_back(spell_out(context_, *name));
    return true;
  }

  bool VisitNamedDecl(clang::NamedDecl *declaration) {
    if (declaration->getIdentifier() == vector_name_ && !llvm::isa<clang::FieldDecl>(declaration) &&
        (current_ || llvm::isa<clang::ParmVarDecl>(declaration)))
      result_.hides_ulong4 = true;
    return true;
  }

  bool VisitVarDecl(clang::VarDecl *variable) {
    if (const auto *cleanup = variable->getAttr<clang::CleanupAttr>())
      note_indirect_use(*cleanup->getFunctionDecl(), cleanup->getLocation());
    return true;
  }

  bool VisitGCCAsmStmt(clang::GCCAsmStmt *statement) {
    if (!analysis::only_computes(statement->generateAsmString(context_)))
      obstruct(current_, "inline assembly is used", statement->getAsmLoc());
    return true;
  }

private:
  std::optional<std::size_t> index_of(const clang::FunctionDecl &function) const {
    const auto found = indices_.find(function.getDefinition());
    return found != indices_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// Drivers differ in whom a call of a built-in reaches if the program later defines that version.
  void check_early_call(const clang::FunctionDecl &callee, clang::SourceLocation location) {
    if (callee.isDefined()) return;
    const auto [first, last] = builtin_overloads_.equal_range(callee.getIdentifier());
    for (const auto &[name, own] : llvm::make_range(first, last))
      if (overload_signature(*own) == overload_signature(callee))
        for (Function *function : {current_, &result_.functions[*index_of(*own)]})
          obstruct(function, "a built-in that the program defines later is called", location);
  }

  void note_use_in_signature(const clang::ParmVarDecl &parameter, clang::SourceLocation location) {
    const auto owner =
        indices_.find(llvm::dyn_cast<clang::FunctionDecl>(parameter.getDeclContext()));
    if (owner == indices_.end() || !result_.functions[owner->second].kernel) return;
    KernelEntry &kernel = *result_.functions[owner->second].kernel;
    kernel.description.places->parameters[parameter.getFunctionScopeIndex()].reset();
    for (BufferParameter &buffer : kernel.buffers)
      if (buffer.index == parameter.getFunctionScopeIndex())
        buffer.names.push_back(token_at(context_, location));
  }

  void note_indirect_use(const clang::FunctionDecl &function, clang::SourceLocation location) {
    const std::string what = fmt::format("'{}' is called indirectly", function.getNameAsString());
    obstruct(current_, what, location);
    if (const auto index = index_of(function)) obstruct(&result_.functions[*index], what, location);
  }

  void obstruct(Function *function, std::string_view what, clang::SourceLocation location) const {
    if (function && !function->obstacle)
      function->obstacle = fmt::format("{} at {}", what, place_of(context_, location));
  }

  const frontend::Parsed &program_;
  clang::ASTContext &context_;
  Survey &result_;
  const std::string zero_ = result_.prefix + "zero";
  const clang::IdentifierInfo *vector_name_ = &context_.Idents.get("ulong4");
  std::multimap<const clang::IdentifierInfo *, const clang::FunctionDecl *> builtin_overloads_;
  llvm::DenseMap<const clang::Decl *, std::size_t> indices_;
  /// The callees of the calls seen, until they are visited themselves.
  llvm::DenseSet<const clang::DeclRefExpr *> called_;
  llvm::DenseSet<const clang::VarDecl *> harmless_;
  Function *current_ = nullptr;
  const clang::Stmt *surveyed_body_ = nullptr;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

std::string unused_prefix(const std::set<std::string_view> &words) {
  std::string prefix = "clcl_";
  const auto is_used = [&] {
    const auto next = words.lower_bound(prefix);
    return next != words.end() && next->starts_with(prefix);
  };
  for (unsigned n = 1; is_used(); ++n) prefix = fmt::format("clcl{}_", n);
  return prefix;
}

std::vector<Edit> make_linkable(const Function &function, unsigned language_version) {
  const bool may_be_static = language_version >= 120 && !function.kernel;
  std::vector<Edit> edits;
  edits.reserve(function.inline_keywords.size());
  for (const Span &keyword : function.inline_keywords)
    edits.push_back({keyword, may_be_static ? "static inline" : ""});
  return edits;
}

Survey survey(const frontend::Parsed &program) {
  Survey result;
  std::set<std::string_view> words;
  for (const auto &entry : program.tree().Idents)
    if (entry.getKey().starts_with("clcl")) words.insert(entry.getKey());
  result.prefix = unused_prefix(words);
  Surveyor(program, result).survey_program();
  return result;
}

} // namespace clcl::rewrite
