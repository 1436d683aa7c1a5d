// The C that takes the place of a directive. It calls `<clcl/spread.h>`.
#pragma once

#include "rewrite/spread/kernel.hpp"

namespace clcl::rewrite::spread {

/// What goes around the statement under a directive.
struct Wrapper {
  std::string before;
  std::string after;
};

/// Writes the host's code for directives. Every member function may throw `Refusal`.
class HostWriter {
public:
  explicit HostWriter(const Unit &unit) : unit_(unit), context_(*unit.context) {}

  /// The loop itself stays in the text without running, so that what it names still counts as used.
  Wrapper loop(const Directive &directive, const Loop &loop, const Kernel &kernel);
  Wrapper data_region(const Directive &directive);
  /// What the code so far needs before and after the whole file.
  const Wrapper &file() const { return file_; }

private:
  std::string description(const Directive &directive, const Kernel &kernel) const;
  /// Opens a block that repeats for each stretch of iterations in which the variable does not wrap.
  /// Also gives the statements that step to the next stretch and close the block.
  Wrapper stretches(const Loop &loop) const;
  /// Statements that fetch what the host reads for the operands: those that come first, and those
  /// that follow the definition of `omp_spread_start`.
  std::pair<std::string, std::string> fetches(const Directive &directive,
                                              std::vector<const clang::Expr *> once) const;
  std::string address(const Capture &capture);
  std::string value(const Capture &capture);
  std::string array(const Directive &directive, const Capture &capture, std::size_t index,
                    std::string &sections);
  std::string bounds(const Section &section) const;
  std::string type_name(clang::QualType type) const;
  std::int64_t size_of(clang::QualType type) const;

  const Unit &unit_;
  const clang::ASTContext &context_;
  Wrapper file_;
  unsigned names_ = 0;
};

} // namespace clcl::rewrite::spread
