#include "frontend/limits.hpp"

#include <atomic>
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Lex/Preprocessor.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace clcl::frontend {
namespace {

struct Limit {
  std::uint64_t most;
  std::string_view unit;
};

constexpr Limit source_limit{most_source_bytes, "bytes of source"};
constexpr Limit include_limit{100'000, "includes"};
constexpr Limit expansion_limit{10'000'000, "tokens read and copied in preprocessing"};
constexpr Limit token_limit{5'000'000, "tokens after preprocessing"};
constexpr Limit length_limit{131'072, "bytes in a token"};
constexpr Limit statement_limit{20'000, "tokens in a statement and those around it"};
constexpr Limit member_limit{65'536, "members in a struct and those inside it"};

/// A long token counts again for so many bytes.
constexpr unsigned bytes_per_token = 32;

std::string limit_file;

/// A list that only grows, so that a signal handler or another thread can read it at any time.
struct NotedInput {
  std::string path;
  const NotedInput *earlier;
};
std::atomic<const NotedInput *> latest_input;

void enforce(const Limit &limit, std::uint64_t count, clang::DiagnosticsEngine &engine,
             clang::SourceLocation location) {
  if (count <= limit.most) return;
  engine.Report(engine.getSourceManager().getExpansionLoc(location),
                engine.getCustomDiagID(clang::DiagnosticsEngine::Fatal, "%0"))
      << fmt::format("past the rewriter's limit of {} {}", limit.most, limit.unit);
  note_limit();
  std::_Exit(1);
}

/// Bounds the depth of the syntax tree before there is one, since Clang recurses over it, and in
/// places takes quadratic time. It counts the tokens of every unfinished statement and expression,
/// without those in brackets that have closed.
class StatementGauge {
public:
  std::uint64_t after(clang::tok::TokenKind kind) {
    using namespace clang::tok;
    if (std::exchange(may_end_, false) && kind != kw_else) restart();
    if (kind == r_paren || kind == r_square || kind == r_brace) close();
    ++levels_.back().tokens;
    ++total_;
    if (kind == l_paren || kind == l_square || kind == l_brace)
      levels_.push_back({kind == l_brace});
    // The items of an initialiser lie side by side.
    may_end_ = levels_.back().in_braces && (kind == semi || kind == r_brace || kind == comma);
    return total_;
  }

private:
  struct Level {
    bool in_braces;
    std::uint64_t tokens = 0;
  };

  void restart() { total_ -= std::exchange(levels_.back().tokens, 0); }

  void close() {
    restart();
    if (levels_.size() > 1) levels_.pop_back();
  }

  std::vector<Level> levels_{{true}};
  std::uint64_t total_ = 0;
  bool may_end_ = false;
};

class PreprocessorMeter : public clang::PPCallbacks {
public:
  explicit PreprocessorMeter(clang::Preprocessor &preprocessor)
      : preprocessor_(preprocessor), engine_(preprocessor.getDiagnostics()) {}

  void FileChanged(clang::SourceLocation start, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind, clang::FileID) override {
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const auto [file, offset] = sources.getDecomposedLoc(start);
    // A line marker can claim to enter a file too.
    if (reason != EnterFile || offset != 0) return;
    bytes_ += sources.getFileIDSize(file);
    enforce(source_limit, bytes_, engine_, sources.getIncludeLoc(file));
    enforce(include_limit, ++files_, engine_, sources.getIncludeLoc(file));
  }

  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &macro,
                    clang::SourceRange, const clang::MacroArgs *) override {
    work_ += expansion_cost + macro.getMacroInfo()->getNumTokens();
    enforce(expansion_limit, work_, engine_, name.getLocation());
  }

  void count(const clang::Token &token) {
    if (token.isAnnotation()) return;
    // Pasting and stringifying can double it at each step.
    enforce(length_limit, token.getLength(), engine_, token.getLocation());
    const unsigned weight = 1 + token.getLength() / bytes_per_token;
    enforce(expansion_limit, work_ += weight, engine_, token.getLocation());
    if (engine_.getNumWarnings() >= most_warnings) engine_.setIgnoreAllWarnings(true);
    // Clang counts only the tokens that come out in the end.
    if (std::exchange(seen_, preprocessor_.getTokenCount()) == preprocessor_.getTokenCount())
      return;
    enforce(token_limit, tokens_ += weight, engine_, token.getLocation());
    enforce(statement_limit, statement_.after(token.getKind()), engine_, token.getLocation());
  }

private:
  /// In tokens. Even the expansion of an empty macro takes time and memory.
  static constexpr unsigned expansion_cost = 2;

  clang::Preprocessor &preprocessor_;
  clang::DiagnosticsEngine &engine_;
  std::uint64_t bytes_ = 0;
  std::uint64_t files_ = 0;
  std::uint64_t work_ = 0;
  std::uint64_t tokens_ = 0;
  unsigned seen_ = 0;
  StatementGauge statement_;
};

class MemberCounter : public clang::ASTConsumer {
public:
  void HandleTagDeclDefinition(clang::TagDecl *tag) override {
    const auto *record = llvm::dyn_cast<clang::RecordDecl>(tag);
    if (!record) return;
    std::uint64_t count = 0;
    for (const clang::FieldDecl *field : record->fields())
      count += 1 + members_.lookup(field->getType()->getBaseElementTypeUnsafe()->getAsRecordDecl());
    enforce(member_limit, count, tag->getASTContext().getDiagnostics(), tag->getLocation());
    members_[record] = count;
  }

private:
  llvm::DenseMap<const clang::RecordDecl *, std::uint64_t> members_;
};

} // namespace

void set_limit_file(std::string path) { limit_file = std::move(path); }

void note_input(std::string path) { latest_input = new NotedInput{std::move(path), latest_input}; }

void note_limit(Blame blame) {
  const int file = ::open(limit_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (file < 0) return;
  const auto put = [&](std::string_view text) {
    return ::write(file, text.data(), text.size()) == std::ssize(text);
  };
  const NotedInput *input = latest_input;
  while (input != nullptr && put({input->path.c_str(), input->path.size() + 1}))
    input = input->earlier;
  // It comes last, so that a list that was cut short does not pass for a whole one.
  if (input == nullptr) put(blame == Blame::Source ? "source" : "machine");
  ::close(file);
}

void limit_preprocessor(clang::Preprocessor &preprocessor,
                        std::function<void(const clang::Token &)> watch) {
  auto meter = std::make_unique<PreprocessorMeter>(preprocessor);
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher([&meter = *meter, watch = std::move(watch)](const auto &token) {
    meter.count(token);
    watch(token);
  });
  preprocessor.addPPCallbacks(std::move(meter));
}

std::unique_ptr<clang::ASTConsumer> limit_types() { return std::make_unique<MemberCounter>(); }

} // namespace clcl::frontend
