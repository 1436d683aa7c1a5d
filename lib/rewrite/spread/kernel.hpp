#pragma once

#include "rewrite/spread/captures.hpp"
#include "rewrite/spread/loop.hpp"

namespace clcl::rewrite::spread {

/// A loop as `<clcl/spread.h>` wants it. After `first` and `count`, its parameters are the loop
/// variable's first value and its step, and then the captures.
struct Kernel {
  std::string name;
  std::string source;
  std::string metadata;
  std::vector<Capture> captures;
  /// The loop's body, and the functions that it calls.
  std::vector<clang::SourceRange> code;
};

/// Translates, splits and analyses. Throws `Refusal`.
Kernel make_kernel(const Unit &unit, const Directive &directive, const Loop &loop);

/// Whether `location` is in the code of `kernel`.
bool runs_on_device(const clang::SourceManager &sources, const Kernel &kernel,
                    clang::SourceLocation location);

} // namespace clcl::rewrite::spread
