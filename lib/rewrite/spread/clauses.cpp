#include "rewrite/spread/clauses.hpp"

#include <fmt/core.h>
#include <set>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

class ClauseReader {
public:
  ClauseReader(const Preprocessor &preprocessor, llvm::ArrayRef<Token> tokens)
      : preprocessor_(preprocessor), rest_(tokens) {}

  std::optional<Directive> read() {
    result_.location = rest_[0].getLocation();
    if (take("target")) {
      if (take("spread")) return spread_directive(DirectiveKind::Loop);
      const bool standalone = take("enter") || take("exit") || take("update");
      const bool data = take("data");
      if (data && !standalone && take("spread")) return spread_directive(DirectiveKind::Data);
      if (word() == "spread")
        throw Refusal(result_.location,
                      "unsupported directive; there are 'target spread' and 'target data spread'");
      if (standalone || !mentions("depend")) return std::nullopt;
      result_.kind = DirectiveKind::Dependent;
    } else if (take("parallel") || take("single") || take("taskgroup") || take("for") ||
               take("sections") || take("taskloop")) {
      result_.kind = DirectiveKind::Team;
    } else if (take("task") && mentions("depend")) {
      result_.kind = DirectiveKind::Dependent;
    } else if (take("taskwait") || take("barrier")) {
      result_.kind = DirectiveKind::Wait;
    } else if (take("atomic") || take("critical") || take("ordered")) {
      result_.kind = DirectiveKind::Exclusive;
    } else {
      return std::nullopt;
    }
    return std::move(result_);
  }

private:
  Directive spread_directive(DirectiveKind kind) {
    result_.kind = kind;
    // Each iteration is a work-item anyway.
    if (kind == DirectiveKind::Loop)
      for (const char *name : {"teams", "distribute", "parallel", "for", "simd"}) take(name);
    std::set<std::string> seen;
    while (rest_[0].isNot(tok::eod)) {
      const std::string name = word();
      const bool repeats = name == "map" || name == "depend" || name.ends_with("private");
      if (!repeats && !seen.insert(name).second) fail(fmt::format("a second '{}' clause", name));
      clause();
      take(",");
    }
    return std::move(result_);
  }

  void clause() {
    const bool loop = result_.kind == DirectiveKind::Loop;
    if (loop && take("nowait")) {
      result_.nowait = true;
      return;
    }
    if (open("devices")) {
      do device();
      while (take(","));
    } else if (open("spread_schedule")) {
      schedule();
    } else if (open("map")) {
      sections(result_.maps, direction());
    } else if (loop && open("depend")) {
      if (!take("in") && !take("out") && !take("inout")) fail("expected 'in', 'out' or 'inout'");
      expect(":");
      sections(result_.depends, Alloc);
    } else if (loop && open("private")) {
      do result_.privates.push_back(operand());
      while (take(","));
    } else if (loop && open("firstprivate")) {
      do operand();
      while (take(","));
    } else if (!loop && open("range")) {
      result_.range = Dimension{integer()};
      expect(":");
      result_.range->length = integer();
    } else if (!loop && open("chunk_size")) {
      result_.chunk = integer();
    } else {
      fail(
          fmt::format("unsupported clause '{}' on 'target {}spread'", word(), loop ? "" : "data "));
    }
    expect(")");
  }

  void device() {
    if (rest_.size() > 1 && rest_[1].isOneOf(tok::comma, tok::r_paren)) {
      for (const auto &[name, enumerator] : {std::pair{"cpu", "Cpu"},
                                             {"gpu", "Gpu"},
                                             {"accelerator", "Accelerator"},
                                             {"fpga", "Accelerator"}})
        if (take(name)) return result_.devices.push_back(std::string("ClclSpread") + enumerator);
    }
    result_.device_numbers.push_back(integer());
    result_.devices.push_back(fmt::format("(int)({})", result_.device_numbers.back()->text));
  }

  void schedule() {
    for (const char *name : {"Static", "Dynamic", "Guided"}) {
      if (!take(StringRef(name).lower())) continue;
      result_.schedule = name;
      if (take(",")) result_.chunk = integer();
      return;
    }
    if (take("auto")) {
      result_.schedule = "Auto";
      return;
    }
    if (!take("user")) fail("expected 'static', 'dynamic', 'guided', 'auto' or 'user'");
    if (!take(":")) expect(",");
    result_.schedule = "User";
    result_.cut = operand();
  }

  unsigned direction() {
    if (rest_.size() < 2 || rest_[1].isNot(tok::colon)) return ToFrom;
    unsigned value = Alloc;
    for (const char *name : {"alloc", "to", "from", "tofrom"}) {
      if (take(name)) {
        expect(":");
        return value;
      }
      ++value;
    }
    fail("expected 'to', 'from', 'tofrom' or 'alloc'");
  }

  void sections(std::vector<Section> &list, unsigned direction) {
    do {
      Section section{operand(tok::l_square), {}, direction};
      while (take("[")) {
        Dimension &dimension = section.dimensions.emplace_back();
        if (word() != ":") dimension.lower = integer();
        dimension.single = !take(":");
        if (!dimension.single && word() != "]") dimension.length = integer();
        expect("]");
      }
      list.push_back(std::move(section));
    } while (take(","));
  }

  const Operand *integer() { return result_.integers.emplace_back(operand()); }

  /// Reads up to a comma, a colon, a closing bracket or `stop` that is not nested.
  const Operand *operand(tok::TokenKind stop = tok::eod) {
    Operand &operand = *result_.operands.emplace_back(std::make_unique<Operand>());
    for (int depth = 0, questions = 0; rest_[0].isNot(tok::eod); rest_ = rest_.drop_front()) {
      const Token &token = rest_[0];
      const bool closes = token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
      if (depth == 0) {
        if (closes || token.isOneOf(tok::comma, stop)) break;
        if (token.is(tok::question)) ++questions;
        if (token.is(tok::colon) && questions-- == 0) break;
      }
      depth += closes ? -1 : token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
      operand.text += (operand.tokens.empty() ? "" : " ") + word();
      operand.tokens.push_back(token);
    }
    if (operand.tokens.empty()) fail("expected an expression");
    return &operand;
  }

  std::string word() const {
    return rest_[0].is(tok::eod) ? "" : preprocessor_.getSpelling(rest_[0]);
  }

  bool mentions(std::string_view name) const {
    return llvm::any_of(rest_.drop_back(), [&](const Token &token) {
      return preprocessor_.getSpelling(token) == name;
    });
  }

  bool take(std::string_view text) {
    if (word() != text) return false;
    rest_ = rest_.drop_front();
    return true;
  }

  bool open(std::string_view name) {
    if (!take(name)) return false;
    expect("(");
    return true;
  }

  void expect(std::string_view text) {
    if (!take(text)) fail(fmt::format("expected '{}'", text));
  }

  [[noreturn]] void fail(const std::string &why) const {
    throw Refusal(rest_[0].getLocation(), why);
  }

  const Preprocessor &preprocessor_;
  llvm::ArrayRef<Token> rest_;
  Directive result_;
};

} // namespace

std::optional<Directive> read_directive(const Preprocessor &preprocessor,
                                        llvm::ArrayRef<Token> tokens) {
  return ClauseReader(preprocessor, tokens).read();
}

} // namespace clcl::rewrite::spread
