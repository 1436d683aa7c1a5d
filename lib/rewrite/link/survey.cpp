#include "rewrite/link/survey.hpp"

#include "frontend/parse.hpp"
#include "rewrite/signature.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/format.h>

namespace clcl::rewrite {
namespace {

std::set<int> attribute_kinds(const clang::Decl &declaration) {
  std::set<int> kinds;
  for (const clang::Attr *attribute : declaration.attrs())
    if (!attribute->isImplicit()) kinds.insert(attribute->getKind());
  return kinds;
}

/// Whether a definition with external linkage still serves only its own source. C99's `inline`
/// alone is like that, and so is a sampler, which compilers treat as a constant with no symbol.
bool defines_no_symbol(const clang::NamedDecl &declaration) {
  if (const auto *variable = llvm::dyn_cast<clang::VarDecl>(&declaration))
    return variable->getType()->isSamplerT() && variable->getAnyInitializer();
  const clang::FunctionDecl *definition = declaration.getAsFunction()->getDefinition();
  return definition && !definition->hasAttr<clang::OpenCLKernelAttr>() &&
         declaration.getASTContext().GetGVALinkageForFunction(definition) ==
             clang::GVA_AvailableExternally;
}

// NOLINTBEGIN(readability-identifier-naming): the visitor finds its methods by Clang's names.
class UnitSurveyor : public clang::RecursiveASTVisitor<UnitSurveyor> {
public:
  UnitSurveyor(clang::ASTContext &context, UnitSurvey &result)
      : context_(context), result_(result) {}

  void survey_program() {
    for (clang::Decl *declaration : context_.getTranslationUnitDecl()->decls())
      if (is_written(*declaration)) TraverseDecl(declaration);
    // After `#undef`, the name of one of OpenCL's macros is the source's own.
    for (const Directive &directive : result_.tokens.directives) {
      if (!directive.starts_with({"undef"})) continue;
      const std::string name(directive.tokens.back().text);
      if (!context_.Idents.get(name).hadMacroDefinition()) continue;
      const auto [entry, added] = result_.scope.try_emplace(name, SIZE_MAX, result_.symbols.size());
      if (added) result_.symbols.push_back({name});
      entry->second.first = std::min(entry->second.first, directive.span.offset);
    }
  }

  bool VisitNamedDecl(clang::NamedDecl *declaration) {
    if (!declaration->getIdentifier()) return true;
    const std::size_t offset = token_at(context_, declaration->getLocation()).offset;
    if (llvm::isa<clang::FieldDecl>(declaration)) result_.members.insert(offset);
    if (has_linkage(*declaration)) result_.mentions[offset] = symbol_of(*declaration);
    const bool nameable = has_linkage(*declaration) ||
                          llvm::isa<clang::TypedefNameDecl, clang::EnumConstantDecl>(declaration);
    if (nameable && at_file_scope(*declaration))
      result_.scope.try_emplace(declaration->getNameAsString(), offset, symbol_of(*declaration));
    for (const clang::Attr *attribute : declaration->attrs())
      if (llvm::isa<clang::AliasAttr, clang::AsmLabelAttr, clang::WeakRefAttr>(attribute))
        result_.alias = token_at(context_, declaration->getLocation());
    return true;
  }

  bool VisitFunctionDecl(clang::FunctionDecl *function) {
    if (!function->doesThisDeclarationHaveABody()) return true;
    result_.bodies.push_back(body_of(*function));
    if (function->hasAttr<clang::OpenCLKernelAttr>())
      result_.kernels.push_back(describe_function(*function).kernel->description);
    return true;
  }

  bool VisitTagDecl(clang::TagDecl *tag) {
    if (!at_file_scope(*tag)) return true;
    const std::size_t index = tag_of(*tag);
    if (tag->isThisDeclarationADefinition()) define_tag(*tag, index);
    return true;
  }

  bool VisitDeclRefExpr(clang::DeclRefExpr *reference) {
    if (!has_linkage(*reference->getDecl())) return true;
    const std::size_t index = symbol_of(*reference->getDecl());
    Symbol &symbol = result_.symbols[index];
    symbol.used = symbol.kind != Symbol::Kind::Private;
    result_.mentions[token_at(context_, reference->getLocation()).offset] = index;
    return true;
  }

  bool VisitOffsetOfExpr(clang::OffsetOfExpr *offset) {
    result_.members.insert(token_at(context_, offset->getComponent(0).getEndLoc()).offset);
    return true;
  }

  bool VisitPredefinedExpr(clang::PredefinedExpr *name) {
    result_.function_names.push_back(spell_out(context_, *name));
    return true;
  }

private:
  bool is_written(const clang::Decl &declaration) const {
    const clang::SourceManager &sources = context_.getSourceManager();
    return !declaration.isImplicit() &&
           sources.isWrittenInMainFile(sources.getFileLoc(declaration.getLocation()));
  }

  static bool at_file_scope(const clang::Decl &declaration) {
    return !declaration.getParentFunctionOrMethod(/*LexicalParent=*/true);
  }

  static bool has_linkage(const clang::NamedDecl &declaration) {
    return llvm::isa<clang::FunctionDecl, clang::VarDecl>(declaration) && declaration.hasLinkage();
  }

  std::size_t symbol_of(const clang::NamedDecl &declaration) {
    const auto [entry, added] =
        symbols_.try_emplace(declaration.getCanonicalDecl(), result_.symbols.size());
    if (!added) return entry->second;
    Symbol symbol{declaration.getNameAsString()};
    const auto *function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
    if (llvm::isa<clang::EnumConstantDecl>(declaration)) {
      symbol.kind = Symbol::Kind::Enumerator;
      symbol.tag = tag_of(*llvm::cast<clang::TagDecl>(declaration.getDeclContext()));
    } else if (has_linkage(declaration) && declaration.hasExternalFormalLinkage() &&
               !defines_no_symbol(declaration)) {
      const clang::Decl &latest = *declaration.getMostRecentDecl();
      symbol.kind = is_written(latest) ? Symbol::Kind::External : Symbol::Kind::Builtin;
      symbol.defined = function ? function->isDefined()
                                : llvm::cast<clang::VarDecl>(declaration).hasDefinition() !=
                                      clang::VarDecl::DeclarationOnly;
      symbol.kernel = latest.hasAttr<clang::OpenCLKernelAttr>();
      symbol.attributes = attribute_kinds(latest);
      if (latest.hasAttr<clang::OverloadableAttr>())
        symbol.signature = overload_signature(*function);
    }
    result_.symbols.push_back(std::move(symbol));
    return entry->second;
  }

  std::size_t tag_of(const clang::TagDecl &tag) {
    const auto [entry, added] = tags_.try_emplace(tag.getCanonicalDecl(), result_.tags.size());
    if (added)
      result_.tags.push_back({tag.getName().str(),
                              fmt::format("{} {}", tag.getKindName().str(), tag.getName().str())});
    return entry->second;
  }

  /// Equal for equal types, whatever typedefs lead to them. Adds the tags in it to `parts`.
  std::string describe(clang::QualType type, std::vector<std::size_t> &parts) {
    type = type.getCanonicalType();
    const std::string qualifiers = type.getLocalQualifiers().getAsString();
    if (type->isPointerType()) return qualifiers + "*" + describe(type->getPointeeType(), parts);
    if (const auto *array = llvm::dyn_cast<clang::ArrayType>(type))
      return fmt::format("{}[{}]{}", qualifiers, context_.getTypeSize(type),
                         describe(array->getElementType(), parts));
    const clang::TagDecl *tag = type->getAsTagDecl();
    if (!tag || !is_written(*tag)) return type.getAsString();
    parts.push_back(tag_of(*tag));
    return qualifiers + "#";
  }

  void define_tag(const clang::TagDecl &tag, std::size_t index) {
    const clang::QualType type = context_.getTagDeclType(&tag);
    std::vector<std::size_t> parts;
    std::string shape =
        fmt::format("{} {} {};", context_.getTypeSize(type), context_.getTypeAlign(type),
                    fmt::join(attribute_kinds(tag), ","));
    if (const auto *enumeration = llvm::dyn_cast<clang::EnumDecl>(&tag)) {
      shape += describe(enumeration->getIntegerType(), parts);
      for (const clang::EnumConstantDecl *value : enumeration->enumerators())
        shape += fmt::format(";{}={}", value->getName().str(), toString(value->getInitVal(), 10));
    } else {
      for (const clang::FieldDecl *field : llvm::cast<clang::RecordDecl>(tag).fields())
        shape += fmt::format("{} {} {} {} {};", field->getName().str(),
                             describe(field->getType(), parts), context_.getFieldOffset(field),
                             context_.getDeclAlign(field).getQuantity(),
                             field->isBitField() ? field->getBitWidthValue(context_) : 0);
    }

    const auto *outer = llvm::dyn_cast<clang::TagDecl>(tag.getLexicalDeclContext());
    const bool follows_outer = outer && !tag.getIdentifier();
    if (follows_outer) parts.push_back(tag_of(*outer));
    Tag &described = result_.tags[index];
    described.shape = std::move(shape);
    described.parts = std::move(parts);
    if (follows_outer) return;
    const std::size_t begin = token_at(context_, tag.getInnerLocStart()).offset;
    described.definition = {begin, token_at(context_, tag.getBraceRange().getEnd()).end() - begin};
    if (tag.getIdentifier() || !tag.isEmbeddedInDeclarator()) return;
    // The tags that it contains come first.
    for (const clang::Decl *next = &tag; (next = next->getNextDeclInContext());)
      if (llvm::isa<clang::TypedefNameDecl, clang::DeclaratorDecl>(next)) {
        described.key += "of " + llvm::cast<clang::NamedDecl>(next)->getNameAsString();
        break;
      }
  }

  clang::ASTContext &context_;
  UnitSurvey &result_;
  llvm::DenseMap<const clang::Decl *, std::size_t> symbols_;
  llvm::DenseMap<const clang::Decl *, std::size_t> tags_;
};
// NOLINTEND(readability-identifier-naming)

} // namespace

UnitSurvey survey_for_link(const frontend::Parsed &program, const std::string &text) {
  UnitSurvey result{Tokens(text, program.tree().getLangOpts())};
  UnitSurveyor(program.tree(), result).survey_program();
  return result;
}

} // namespace clcl::rewrite
