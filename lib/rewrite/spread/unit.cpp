#include "rewrite/spread/unit.hpp"

#include "frontend/compiler.hpp"
#include "frontend/errors.hpp"
#include "frontend/limits.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <filesystem>
#include <fmt/core.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

constexpr const char *omp_folder = "/clcl-openmp";

/// The folder of the newest installed compiler that has its own `header`, or nothing.
std::string gcc_folder_with(const char *header) {
  namespace fs = std::filesystem;
  std::pair<int, std::string> best;
  std::error_code ignored;
  for (const char *root : {"/usr/lib/gcc", "/usr/lib64/gcc", "/usr/local/lib/gcc"})
    for (const auto &target : fs::directory_iterator(root, ignored))
      for (const auto &version : fs::directory_iterator(target, ignored))
        if (fs::exists(version.path() / "include" / header, ignored))
          best = std::max(
              best, {std::atoi(version.path().filename().c_str()), version.path() / "include"});
  return best.second;
}

std::shared_ptr<CompilerInvocation> host_invocation(const COptions &options) {
  std::vector<std::string> flags{"clang",    "-fsyntax-only", "-Wno-everything",   "-idirafter",
                                 omp_folder, "-resource-dir", CLCL_CLANG_RESOURCES};
  if (!llvm::sys::fs::exists(CLCL_CLANG_RESOURCES "/include/stddef.h"))
    if (const std::string folder = gcc_folder_with("stddef.h"); !folder.empty())
      flags.insert(flags.end(), {"-isystem", folder});
  flags.insert(flags.end(), options.flags.begin(), options.flags.end());
  flags.insert(flags.end(), {"-x", "c", "-"});
  std::vector<const char *> pointers;
  pointers.reserve(flags.size());
  for (const std::string &flag : flags) pointers.push_back(flag.c_str());
  TextDiagnosticBuffer messages;
  CreateInvocationOptions how;
  how.Diags = new DiagnosticsEngine(new DiagnosticIDs, new DiagnosticOptions, &messages, false);
  std::shared_ptr<CompilerInvocation> invocation = createInvocation(pointers, how);
  if (messages.err_begin() != messages.err_end())
    throw frontend::UsageError("invalid option for Clang: " + messages.err_begin()->second);
  if (!invocation) throw frontend::UsageError("invalid options for Clang");
  return invocation;
}

/// The real files, and GCC's `omp.h` without its neighbours, which would hide Clang's headers.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> host_files(frontend::Inputs &inputs) {
  auto files =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(recording_file_system(inputs));
  const std::string folder = gcc_folder_with("omp.h");
  if (folder.empty()) return files;
  auto header = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  // Clang's form of that attribute takes no arguments.
  header->addFile(std::string(omp_folder) + "/omp.h", 0,
                  llvm::MemoryBuffer::getMemBufferCopy(fmt::format(
                      "#define __malloc__(...) __malloc__\n#include \"{}/omp.h\"\n", folder)));
  files->pushOverlay(header);
  return files;
}

/// The parser owns the handler of `#pragma omp`, so this takes the tokens before that sees them.
class PragmaWatcher : public PPCallbacks {
public:
  PragmaWatcher(Preprocessor &preprocessor, Unit &unit)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), unit_(unit) {}

  void PragmaDirective(SourceLocation start, PragmaIntroducerKind introducer) override {
    if (!at_omp()) return;
    Token omp;
    preprocessor_.LexUnexpandedToken(omp);
    std::vector<Token> line;
    do preprocessor_.Lex(line.emplace_back());
    while (line.back().isNot(tok::eod));

    std::vector<Token> replacement{line.back()};
    try {
      if (std::optional<Directive> directive = read_directive(preprocessor_, line)) {
        directive->span = span_of(start, (introducer == PIK_HashPragma ? line.back() : omp));
        if (directive->kind != DirectiveKind::Wait && directive->kind != DirectiveKind::Exclusive)
          add_marker(*directive, omp.getLocation(), replacement);
        unit_.directives.push_back(std::move(*directive));
      }
    } catch (const Refusal &refusal) {
      unit_.report(refusal);
    }
    preprocessor_.EnterTokenStream(streams_.emplace_back(std::move(replacement)), true, false);
  }

  void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                    const MacroArgs *) override {
    note(unit_.expanded_macros, name);
  }
  void Ifdef(SourceLocation, const Token &name, const MacroDefinition &macro) override {
    if (!macro) note(unit_.missed_macros, name);
  }
  void Ifndef(SourceLocation, const Token &name, const MacroDefinition &macro) override {
    if (!macro) note(unit_.missed_macros, name);
  }
  /// No callback reports the undefined name in `#if NAME`.
  void see(const Token &token) {
    if (preprocessor_.isParsingIfOrElifDirective() && token.is(tok::identifier) &&
        !token.getIdentifierInfo()->hasMacroDefinition() &&
        !token.getIdentifierInfo()->isStr("defined"))
      note(unit_.missed_macros, token);
  }

  void SourceRangeSkipped(SourceRange range, SourceLocation) override {
    if (!sources_.isWrittenInMainFile(range.getBegin())) return;
    const StringRef text = Lexer::getSourceText(CharSourceRange::getCharRange(range), sources_,
                                                preprocessor_.getLangOpts());
    const llvm::Regex wait("omp[ \t]+(taskwait|taskgroup|barrier|single|parallel[ \t\r]*\n)");
    if (text.split('\n').first.contains("_OPENMP") && wait.match(text))
      unit_.hidden_wait = range.getBegin();
  }

private:
  void note(MacroUses &uses, const Token &name) const {
    const SourceLocation location = sources_.getExpansionLoc(name.getLocation());
    if (!sources_.isInSystemHeader(location))
      uses[name.getIdentifierInfo()->getName()].insert(location);
  }

  bool at_omp() const {
    const auto *lexer = static_cast<const Lexer *>(preprocessor_.getCurrentLexer());
    if (!lexer) return false;
    Lexer ahead({}, preprocessor_.getLangOpts(), lexer->getBufferLocation(),
                lexer->getBufferLocation(), lexer->getBuffer().end());
    Token token;
    ahead.LexFromRawLexer(token);
    return token.is(tok::raw_identifier) && token.getRawIdentifier().ltrim("\\\r\n") == "omp";
  }

  std::optional<Span> span_of(SourceLocation start, const Token &last) const {
    const LangOptions &language = preprocessor_.getLangOpts();
    if (start.isMacroID() && !Lexer::isAtStartOfMacroExpansion(start, sources_, language))
      return std::nullopt;
    const auto [file, offset] = sources_.getDecomposedExpansionLoc(start);
    if (file != sources_.getMainFileID()) return std::nullopt;
    SourceLocation end = sources_.getExpansionRange(last.getLocation()).getEnd();
    if (last.isNot(tok::eod)) end = Lexer::getLocForEndOfToken(end, 0, sources_, language);
    return Span{offset, sources_.getFileOffset(end) - offset};
  }

  void add_marker(const Directive &directive, SourceLocation place, std::vector<Token> &tokens) {
    const auto add = [&](std::initializer_list<tok::TokenKind> kinds) {
      for (const tok::TokenKind kind : kinds) {
        Token &token = tokens.emplace_back();
        token.startToken();
        token.setKind(kind);
        token.setLocation(place);
        if (const char *keyword = tok::getKeywordSpelling(kind))
          token.setIdentifierInfo(preprocessor_.getIdentifierInfo(keyword));
      }
    };
    add({tok::kw_if, tok::l_paren});
    for (const auto &operand : directive.operands) {
      add({tok::l_paren, tok::kw_void, tok::r_paren, tok::l_paren});
      tokens.insert(tokens.end(), operand->tokens.begin(), operand->tokens.end());
      add({tok::r_paren, tok::comma});
    }
    add({tok::kw_sizeof, tok::l_paren, tok::kw_int, tok::r_paren, tok::r_paren, tok::semi,
         tok::kw_else});
    unit_.markers[place] = unit_.directives.size();
  }

  Preprocessor &preprocessor_;
  const SourceManager &sources_;
  Unit &unit_;
  std::vector<std::vector<Token>> streams_;
};

void attach_trees(Directive &directive, const IfStmt &marker) {
  directive.statement = marker.getElse();
  const Expr *list = marker.getCond();
  for (std::size_t i = directive.operands.size(); i-- > 0;) {
    list = cast<BinaryOperator>(list)->getLHS();
    const Expr *item = i == 0 ? list : cast<BinaryOperator>(list)->getRHS();
    directive.operands[i]->tree = cast<CStyleCastExpr>(item)->getSubExpr()->IgnoreParenImpCasts();
  }
}

} // namespace

const Directive *Unit::directive_at(const Stmt &statement) const {
  const auto found = isa<IfStmt>(statement) ? markers.find(statement.getBeginLoc()) : markers.end();
  return found == markers.end() ? nullptr : &directives[found->second];
}

void Unit::report(const Refusal &refusal) const {
  DiagnosticsEngine &engine = compiler->getDiagnostics();
  engine.Report(refusal.where, engine.getCustomDiagID(DiagnosticsEngine::Error, "%0"))
      << refusal.what();
}

std::unique_ptr<Unit> parse_unit(const frontend::Source &source, const COptions &options,
                                 frontend::Inputs &inputs) {
  auto unit = std::make_unique<Unit>();
  unit->compiler = std::make_shared<CompilerInstance>();
  CompilerInstance &compiler = *unit->compiler;
  compiler.setInvocation(host_invocation(options));
  compiler.createDiagnostics();
  if (!compiler.createTarget()) throw frontend::UsageError("invalid option for Clang: no target");
  for (const auto &[macro, undefines] : compiler.getPreprocessorOpts().Macros) {
    const auto [name, value] = StringRef(macro).split('=');
    if (macro.starts_with("__")) continue;
    unit->command_line_macros +=
        undefines ? fmt::format("#undef {}\n", macro)
                  : fmt::format("#define {} {}\n", name.str(), name == macro ? "1" : value.str());
  }
  if (options.openmp) compiler.getPreprocessorOpts().addMacroDef("_OPENMP=201511");

  frontend::create_preprocessor(compiler, source, inputs, host_files(inputs));
  Preprocessor &preprocessor = compiler.getPreprocessor();
  preprocessor.setPredefines(preprocessor.getPredefines() +
                             "extern const long omp_spread_start, omp_spread_size;\n");
  auto watcher = std::make_unique<PragmaWatcher>(preprocessor, *unit);
  frontend::limit_preprocessor(preprocessor,
                               [&watcher = *watcher](const Token &token) { watcher.see(token); });
  preprocessor.addPPCallbacks(std::move(watcher));

  compiler.getDiagnosticClient().BeginSourceFile(compiler.getLangOpts(), &preprocessor);
  frontend::build_syntax_tree(compiler);
  unit->context = &compiler.getASTContext();
  if (compiler.getDiagnostics().hasErrorOccurred()) throw frontend::SourceError();

  for (const Decl *declaration : unit->context->getTranslationUnitDecl()->decls())
    find_below(declaration->getBody(), [&](const Stmt &statement) {
      if (unit->directive_at(statement))
        attach_trees(unit->directives[unit->markers.at(statement.getBeginLoc())],
                     cast<IfStmt>(statement));
      return false;
    });
  return unit;
}

} // namespace clcl::rewrite::spread
