// Asks the rewriter what a customising function's types really are.
#pragma once

#include "exec/programs/rewriter.hpp"
#include "skeletons/function.hpp"
#include "skeletons/layout.hpp"

namespace clcl::skeletons {

struct Signature {
  Function function;
  Layout result;
  /// By parameter: its type or what it points to, and whether the function may write there.
  std::vector<Layout> parameters;
  std::vector<bool> written;
  /// Whether it is so short that moving its data takes longer than running it.
  bool light = false;
};

/// Has the rewriter describe kernels that no driver will see. Throws its diagnostics.
exec::Rewritten analyse(const Context &context, std::string source);

/// `prelude` goes before the text. Throws the compiler's diagnostics, with `label` as the file.
Signature inspect(const Context &context, std::string_view prelude, std::string_view text,
                  const std::string &label);

} // namespace clcl::skeletons
