#include "frontend/parse.hpp"

#include "frontend/compiler.hpp"
#include "frontend/errors.hpp"
#include "frontend/limits.hpp"
#include "frontend/macros.hpp"

#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <llvm/ADT/StringExtras.h>

namespace clcl::frontend {
namespace {

/// Reports what Clang says of the preprocessed text at the places in the user's files.
class Relocator : public clang::DiagnosticConsumer {
public:
  explicit Relocator(const Preprocessed &source) : source_(source) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override {
    using Engine = clang::DiagnosticsEngine;
    Engine &engine = source_.compiler->getDiagnostics();
    const clang::SourceLocation location = relocate(diagnostic, diagnostic.getLocation());
    bool in_macro = location.isMacroID();
    std::vector<clang::CharSourceRange> ranges;
    for (const clang::CharSourceRange &range : diagnostic.getRanges()) {
      const clang::SourceRange moved(relocate(diagnostic, range.getBegin()),
                                     relocate(diagnostic, range.getEnd()));
      if (moved.isInvalid()) continue;
      in_macro = in_macro || moved.getBegin().isMacroID() || moved.getEnd().isMacroID();
      ranges.emplace_back(moved, range.isTokenRange());
    }
    // Clang spares macros many warnings, and can no longer tell that this was one. A warning with
    // no place is about the options, and preprocessing has given it.
    if (level != Engine::Note)
      muted_ = level < Engine::Error &&
               (in_macro || diagnostic.getLocation().isInvalid() || ++warnings_ > most_warnings);
    if (muted_) return;
    if (level == Engine::Warning && engine.getWarningsAsErrors()) level = Engine::Error;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    engine.Report(clang::StoredDiagnostic(level, diagnostic.getID(), message,
                                          clang::FullSourceLoc(location, engine.getSourceManager()),
                                          ranges, {}));
  }

private:
  clang::SourceLocation relocate(const clang::Diagnostic &diagnostic,
                                 clang::SourceLocation location) const {
    if (location.isInvalid()) return {};
    const clang::SourceManager &sources = diagnostic.getSourceManager();
    const auto [file, offset] = sources.getDecomposedLoc(sources.getFileLoc(location));
    const auto next = std::ranges::upper_bound(source_.origins, offset, {}, &TokenOrigin::offset);
    if (file != sources.getMainFileID() || next == source_.origins.begin()) return {};
    const TokenOrigin &token = *std::prev(next);
    const auto start = clang::SourceLocation::getFromRawEncoding(token.location);
    if (start.isMacroID()) return start;
    // A missing semicolon is reported just after a token.
    const unsigned length = clang::Lexer::MeasureTokenLength(
        start, source_.compiler->getSourceManager(), source_.compiler->getLangOpts());
    return start.getLocWithOffset(static_cast<int>(std::min(offset - token.offset, length)));
  }

  const Preprocessed &source_;
  /// Whether the last diagnostic was dropped, and so its notes are.
  bool muted_ = false;
  unsigned warnings_ = 0;
};

/// New declarations of the versions of OpenCL's function `name`. Absent if there is no such name.
std::optional<std::vector<clang::NamedDecl *>> declare_builtin(clang::Sema &sema,
                                                               clang::IdentifierInfo &name) {
  // Clang's own, such as `printf`, cannot be overloaded.
  if (const unsigned id = name.getBuiltinID();
      id != 0 && !sema.Context.BuiltinInfo.isPredefinedLibFunction(id))
    return std::nullopt;
  clang::LookupResult found(sema, &name, {}, clang::Sema::LookupOrdinaryName);
  found.suppressDiagnostics();
  if (!sema.LookupBuiltin(found)) return std::nullopt;
  return std::vector<clang::NamedDecl *>(found.begin(), found.end());
}

/// Clang declares a built-in only when it finds nothing else of that name, so one overload by the
/// user would hide them all. Drivers that declare them in a header keep them, and so does this
/// token watcher, which sees a name before the parser looks it up. A function that is not
/// `overloadable` takes all calls of its name.
class BuiltinKeeper {
public:
  explicit BuiltinKeeper(clang::CompilerInstance &compiler) : compiler_(compiler) {}

  void operator()(const clang::Token &token) {
    if (token.isNot(clang::tok::identifier)) return;
    clang::Sema &sema = compiler_.getSema();
    clang::IdentifierInfo *name = token.getIdentifierInfo();
    const auto first = sema.IdResolver.begin(name);
    if (first == sema.IdResolver.end()) return;
    auto *own = llvm::dyn_cast<clang::FunctionDecl>(*first);
    if (!own || !own->hasAttr<clang::OverloadableAttr>() || own->isLocalExternDecl() ||
        !done_.insert(name).second)
      return;
    const auto versions = declare_builtin(sema, *name);
    if (!versions) return;
    for (clang::NamedDecl *version : *versions)
      if (sema.IsOverload(own, version->getAsFunction(), false) &&
          sema.IdResolver.tryAddTopLevelDecl(version, name))
        sema.TUScope->AddDecl(version);
  }

private:
  clang::CompilerInstance &compiler_;
  llvm::DenseSet<const clang::IdentifierInfo *> done_;
};

/// The text with `r` for each letter in a constraint of inline assembly that names a class of
/// registers for PTX, AMD's GPUs or x86. Clang refuses those for `spir64`. No token moves.
std::string with_generic_constraints(const Preprocessed &source) {
  std::string text = source.text;
  bool in_assembly = false;
  int depth = 0, colons = 0;
  for (const TokenOrigin &token : source.origins) {
    const llvm::StringRef rest = llvm::StringRef(source.text).substr(token.offset);
    if (!in_assembly) {
      const llvm::StringRef word =
          rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
      in_assembly = word == "asm" || word == "__asm" || word == "__asm__";
      depth = colons = 0;
    } else if (rest[0] == '(') {
      ++depth;
    } else if (rest[0] == ')') {
      in_assembly = --depth > 0;
    } else if (depth == 1 && rest[0] == ':') {
      ++colons;
    } else if (depth == 1 && rest[0] == '"' && (colons == 1 || colons == 2)) {
      const auto first = text.begin() + token.offset + 1;
      std::replace_if(
          first, std::find(first, text.end(), '"'),
          [](char c) { return llvm::StringRef("abcdfhlqsvxyDS").contains(c); }, 'r');
    }
  }
  return text;
}

} // namespace

Parsed parse(const Preprocessed &source, const Options &options) {
  Parsed result{std::make_shared<Inputs>()};
  result.compiler = create_compiler({"<preprocessed>", with_generic_constraints(source)}, options,
                                    *result.inputs, std::make_unique<Relocator>(source));
  clang::Preprocessor &preprocessor = result.compiler->getPreprocessor();
  // The command line's macros and includes are in the text already. Some drivers enable `half`
  // unasked.
  const std::string &predefines = preprocessor.getPredefines();
  preprocessor.setPredefines(predefines.substr(0, predefines.find("# 1 \"<command line>\"")) +
                             base_header() + "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
  preprocessor.setTokenWatcher(BuiltinKeeper(*result.compiler));
  build_syntax_tree(*result.compiler);
  if (source.compiler->getDiagnosticClient().getNumErrors() != 0) throw SourceError();
  return result;
}

clang::ASTContext &Parsed::tree() const { return compiler->getASTContext(); }

bool Parsed::is_builtin(std::string_view name) const {
  clang::IdentifierInfo &identifier = tree().Idents.get(name);
  return identifier.getBuiltinID() != 0 || declare_builtin(compiler->getSema(), identifier);
}

} // namespace clcl::frontend
