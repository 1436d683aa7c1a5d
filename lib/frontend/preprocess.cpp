#include "frontend/preprocess.hpp"

#include "frontend/compiler.hpp"
#include "frontend/errors.hpp"
#include "frontend/limits.hpp"
#include "frontend/macros.hpp"
#include "frontend/printer.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>

namespace clcl::frontend {
namespace {

using clang::MacroDefinition;
using clang::SourceLocation;
using clang::SourceRange;
using clang::Token;

/// Tells what is predefined from what the user wrote, on the command line or in a file.
class Predefines {
public:
  /// Replaces Clang's predefined macros, and keeps those of the command line.
  Predefines(clang::Preprocessor &preprocessor, const Options &options)
      : preprocessor_(preprocessor) {
    const std::string text = predefined_macros(options);
    size_ = text.size();
    const std::string &clangs = preprocessor.getPredefines();
    preprocessor.setPredefines(text + clangs.substr(clangs.find("# 1 \"<command line>\"")));
  }

  bool contain(SourceLocation location) const {
    unsigned offset = 0;
    return preprocessor_.getSourceManager().isInFileID(
               location, preprocessor_.getPredefinesFileID(), &offset) &&
           offset < size_;
  }

private:
  const clang::Preprocessor &preprocessor_;
  std::size_t size_ = 0;
};

/// Records the device macros on which the result depends.
class DeviceMacroWatcher : public clang::PPCallbacks {
public:
  DeviceMacroWatcher(clang::Preprocessor &preprocessor, const Predefines &predefines,
                     const Options &options)
      : preprocessor_(preprocessor), predefines_(predefines), options_(options),
        defined_(defined_device_macros(options)) {}

  /// No callback reports the undefined name in `#if NAME`.
  void see(const Token &token) {
    if (preprocessor_.isParsingIfOrElifDirective() && token.is(clang::tok::identifier)) note(token);
  }

  void Ifdef(SourceLocation, const Token &name, const MacroDefinition &) override { note(name); }
  void Ifndef(SourceLocation, const Token &name, const MacroDefinition &) override { note(name); }
  void Elifdef(SourceLocation, const Token &name, const MacroDefinition &) override { note(name); }
  void Elifndef(SourceLocation, const Token &name, const MacroDefinition &) override { note(name); }
  void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                    const clang::MacroArgs *) override {
    note(name);
  }

  std::vector<metadata::DeviceMacro> used() const {
    std::vector<metadata::DeviceMacro> macros;
    for (const std::string &name : used_) {
      macros.push_back({name, std::nullopt});
      if (const auto found = defined_.find(name); found != defined_.end())
        macros.back().value = found->second;
    }
    return macros;
  }

private:
  void note(const Token &token) {
    const clang::MacroInfo *macro = preprocessor_.getMacroInfo(token.getIdentifierInfo());
    if (macro && !predefines_.contain(macro->getDefinitionLoc())) return;
    const std::string name = token.getIdentifierInfo()->getName().str();
    if (predefines_.contain(token.getLocation()) || !is_device_macro(name, options_)) return;
    // The language version alone defines the features of OpenCL C 2.0.
    if (macro && !defined_.contains(name)) return;
    if (options_.language_version < 300 && name.starts_with("__opencl_c_")) return;
    if (!used_.insert(name).second) return;
    if (!macro && options_.extensions.empty() && is_extension_macro(name) &&
        !options_.device_macros.contains(name))
      advise(token.getLocation(), name);
  }

  /// The source is not at fault, so `-Werror` does not apply.
  void advise(SourceLocation location, const std::string &name) {
    clang::DiagnosticsEngine &engine = preprocessor_.getDiagnostics();
    if (engine.getIgnoreAllWarnings()) return;
    engine.Report(location, engine.getCustomDiagID(clang::DiagnosticsEngine::Warning,
                                                   "'%0' is taken as undefined; pass -cl-ext=+%0 "
                                                   "to define it, or -cl-ext=-%0 to confirm"))
        << name;
  }

  clang::Preprocessor &preprocessor_;
  const Predefines &predefines_;
  const Options &options_;
  MacroValues defined_;
  std::set<std::string> used_;
};

/// Records each identifier when it is first met, which is before the source can define it.
class IdentifierWatcher : public clang::PPCallbacks {
public:
  explicit IdentifierWatcher(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  void see(const Token &token) {
    if (token.isAnnotation() || token.is(clang::tok::raw_identifier)) return;
    const clang::IdentifierInfo *name = token.getIdentifierInfo();
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    if (!name || seen_.contains(name) ||
        sources.isInFileID(token.getLocation(), preprocessor_.getPredefinesFileID()))
      return;
    seen_.insert(name);
    std::optional<std::string> &definition = identifiers_[name->getName().str()];
    const clang::MacroInfo *macro = preprocessor_.getMacroInfo(name);
    if (!macro || macro->getDefinitionLoc().isInvalid()) return;
    const auto [file, offset] = sources.getDecomposedLoc(macro->getDefinitionLoc());
    definition = sources.getBufferData(file).substr(offset + name->getLength()).split('\n').first;
  }

  void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                    const clang::MacroArgs *) override {
    see(name);
  }

  metadata::Identifiers take() { return std::move(identifiers_); }

private:
  clang::Preprocessor &preprocessor_;
  llvm::DenseSet<const clang::IdentifierInfo *> seen_;
  metadata::Identifiers identifiers_;
};

/// Passes the preprocessor's output to a printer, with OpenCL's own macros back under their names.
class Transcriber : public clang::PPCallbacks {
public:
  Transcriber(clang::Preprocessor &preprocessor, const Predefines &predefines,
              const Options &options, Preprocessed &output)
      : preprocessor_(preprocessor), predefines_(predefines), options_(options),
        printer_(preprocessor, output) {}

  void transcribe_file() {
    Token token;
    for (preprocessor_.Lex(token); token.isNot(clang::tok::eof); preprocessor_.Lex(token)) {
      if (token.is(clang::tok::hash)) {
        // At the start of a line, a driver would take it for a directive.
        clang::DiagnosticsEngine &engine = preprocessor_.getDiagnostics();
        engine.Report(token.getLocation(),
                      engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "stray '#'"));
      }
      transcribe(token);
    }
    printer_.end_line();
  }

  /// `token` is the first after `#pragma` and `space`.
  void transcribe_pragma(SourceLocation location, std::string_view space, Token &token) {
    if (predefines_.contain(location)) return;
    printer_.begin_directive(location, fmt::format("pragma{}", space));
    // An extension's name is a macro too, whereas the count of `unroll` needs expanding.
    const clang::IdentifierInfo *first = token.getIdentifierInfo();
    const bool verbatim = first && (first->isStr("OPENCL") || first->isStr("STDC"));
    while (token.isNot(clang::tok::eod)) {
      transcribe(token);
      if (verbatim)
        preprocessor_.LexUnexpandedToken(token);
      else
        preprocessor_.Lex(token);
    }
    printer_.end_line();
  }

  void MacroDefined(const Token &name, const clang::MacroDirective *) override {
    clang::IdentifierInfo *identifier = name.getIdentifierInfo();
    if (!predefines_.contain(name.getLocation()) || !stays_by_name(identifier->getName(), options_))
      return;
    kept_.insert(identifier);
    clang::MacroInfo &macro = *preprocessor_.getMacroInfo(identifier);
    // What is no plain number has no value in a conditional, and need never be expanded.
    if (macro.isFunctionLike() ||
        llvm::any_of(macro.tokens(), [](const Token &part) { return part.getIdentifierInfo(); })) {
      macro.DisableMacro();
      return;
    }
    for (const Token &part : macro.tokens())
      names_[part.getLocation()] = &part == macro.tokens_begin() ? identifier : nullptr;
  }

  /// A name that is no macro here may be one to a driver: PoCL's built-in functions are.
  void MacroUndefined(const Token &name, const MacroDefinition &definition,
                      const clang::MacroDirective *) override {
    const std::string text = name.getIdentifierInfo()->getName().str();
    if (predefines_.contain(name.getLocation()) || is_device_macro(text, options_)) return;
    if (kept_.erase(name.getIdentifierInfo()) || !definition)
      directive(name.getLocation(), "undef " + text);
  }

  void PragmaDiagnosticPush(SourceLocation location, llvm::StringRef) override {
    directive(location, "pragma clang diagnostic push");
  }

  void PragmaDiagnosticPop(SourceLocation location, llvm::StringRef) override {
    directive(location, "pragma clang diagnostic pop");
  }

  void PragmaDiagnostic(SourceLocation location, llvm::StringRef, clang::diag::Severity severity,
                        llvm::StringRef warning) override {
    // Like `-Werror`, a stricter level would fail on warnings that only expanded macros draw.
    if (warning.find_first_of("\"\\\r\n") == llvm::StringRef::npos)
      directive(location,
                fmt::format("pragma clang diagnostic {} \"{}\"",
                            severity == clang::diag::Severity::Ignored ? "ignored" : "warning",
                            warning.str()));
  }

private:
  void directive(SourceLocation location, const std::string &text) {
    printer_.begin_directive(location, text);
    printer_.end_line();
  }

  void transcribe(Token token) {
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const SourceLocation location = token.getLocation();
    if (token.isAnnotation() || predefines_.contain(printer_.position_of(location))) return;
    if (location.isMacroID()) {
      if (const auto found = names_.find(sources.getSpellingLoc(location)); found != names_.end()) {
        if (!found->second) return;
        token.setKind(clang::tok::identifier);
        token.setIdentifierInfo(found->second);
      }
    }
    printer_.print(token);
  }

  clang::Preprocessor &preprocessor_;
  const Predefines &predefines_;
  const Options &options_;
  Printer printer_;
  llvm::DenseSet<const clang::IdentifierInfo *> kept_;
  /// For each token in the definition of a kept macro: its name for the first, null for the rest.
  llvm::DenseMap<SourceLocation, clang::IdentifierInfo *> names_;
};

/// Catches the pragmas that the preprocessor does not consume itself.
class PragmaCopier : public clang::PragmaHandler {
public:
  PragmaCopier(Transcriber &transcriber, std::string space)
      : transcriber_(transcriber), space_(std::move(space)) {}

  void HandlePragma(clang::Preprocessor &, clang::PragmaIntroducer introducer,
                    Token &first) override {
    transcriber_.transcribe_pragma(introducer.Loc, space_, first);
  }

private:
  Transcriber &transcriber_;
  std::string space_;
};

class ComputedIncludeLister : public clang::PPCallbacks {
public:
  ComputedIncludeLister(const clang::Preprocessor &preprocessor, std::string &list)
      : preprocessor_(preprocessor), list_(list) {}

  void InclusionDirective(SourceLocation, const Token &keyword, llvm::StringRef name, bool angled,
                          clang::CharSourceRange, clang::OptionalFileEntryRef, llvm::StringRef,
                          llvm::StringRef, const clang::Module *,
#if LLVM_VERSION_MAJOR >= 19
                          bool,
#endif
                          clang::SrcMgr::CharacteristicKind) override {
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const auto [file, offset] = sources.getDecomposedLoc(keyword.getEndLoc());
    const llvm::StringRef text = sources.getBufferData(file);
    clang::Lexer lexer(sources.getLocForStartOfFile(file), preprocessor_.getLangOpts(),
                       text.begin(), text.begin() + offset, text.end());
    Token token;
    lexer.LexFromRawLexer(token);
    if (token.isNot(clang::tok::raw_identifier)) return;
    do {
      for (const char c : preprocessor_.getSpelling(token))
        if (!clang::isWhitespace(c)) list_ += c;
      lexer.LexFromRawLexer(token);
    } while (token.isNot(clang::tok::eof) && !token.isAtStartOfLine());
    list_ += angled ? " <" + name.str() + ">\n" : " \"" + name.str() + "\"\n";
  }

private:
  const clang::Preprocessor &preprocessor_;
  std::string &list_;
};

/// Goes on after errors, which the result's compiler counts.
Preprocessed run_preprocessor(const Source &source, const Options &options,
                              std::string *computed_includes) {
  Preprocessed result;
  result.inputs = std::make_shared<Inputs>();
  result.compiler = create_compiler(source, options, *result.inputs, nullptr);
  clang::Preprocessor &preprocessor = result.compiler->getPreprocessor();
  const Predefines predefines(preprocessor, options);

  // The preprocessor owns these.
  auto *watcher = new DeviceMacroWatcher(preprocessor, predefines, options);
  auto *identifiers = new IdentifierWatcher(preprocessor);
  auto *transcriber = new Transcriber(preprocessor, predefines, options, result);
  preprocessor.addPPCallbacks(std::unique_ptr<clang::PPCallbacks>(watcher));
  preprocessor.addPPCallbacks(std::unique_ptr<clang::PPCallbacks>(identifiers));
  preprocessor.addPPCallbacks(std::unique_ptr<clang::PPCallbacks>(transcriber));
  if (computed_includes)
    preprocessor.addPPCallbacks(
        std::make_unique<ComputedIncludeLister>(preprocessor, *computed_includes));
  limit_preprocessor(preprocessor, [watcher, identifiers](const Token &token) {
    watcher->see(token);
    identifiers->see(token);
  });
  preprocessor.AddPragmaHandler(new PragmaCopier(*transcriber, ""));
  preprocessor.AddPragmaHandler("GCC", new PragmaCopier(*transcriber, " GCC"));
  preprocessor.AddPragmaHandler("clang", new PragmaCopier(*transcriber, " clang"));

  result.compiler->getDiagnosticClient().BeginSourceFile(preprocessor.getLangOpts(), &preprocessor);
  preprocessor.EnterMainSourceFile();
  transcriber->transcribe_file();
  result.device_macros = watcher->used();
  result.identifiers = identifiers->take();
  return result;
}

} // namespace

Preprocessed preprocess(const Source &source, const Options &options) {
  Preprocessed result = run_preprocessor(source, options, nullptr);
  if (result.compiler->getDiagnosticClient().getNumErrors() != 0) throw SourceError();
  return result;
}

std::string list_computed_includes(const Source &source, const Options &options, Inputs &inputs) {
  std::string list;
  inputs = *run_preprocessor(source, options, &list).inputs;
  return list;
}

void reject_source(const Preprocessed &source, std::size_t offset, const std::string &message) {
  const auto token = std::ranges::lower_bound(source.origins, offset, {}, &TokenOrigin::offset);
  clang::DiagnosticsEngine &engine = source.compiler->getDiagnostics();
  engine.Report(
      SourceLocation::getFromRawEncoding(token != source.origins.end() ? token->location : 0),
      engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
      << message;
  throw SourceError();
}

} // namespace clcl::frontend
