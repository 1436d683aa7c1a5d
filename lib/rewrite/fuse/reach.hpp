// Follows a kernel's calls, to learn what it does and whether it can be fused.
#pragma once

#include "frontend/preprocess.hpp"
#include "rewrite/fuse/survey.hpp"

namespace clcl::rewrite {

/// One of the two kernels, before it is edited.
struct Side {
  const frontend::Preprocessed &source;
  FusionSurvey survey;
  std::size_t kernel = 0; ///< An index into `survey.functions`.

  /// Reports that the kernel cannot be fused, at `place`. Throws `frontend::SourceError`.
  [[noreturn]] void refuse(Span place, std::string_view why) const;
};

struct Reach {
  /// By function: whether it stays, and whether it must know the logical work-item.
  std::vector<bool> needed;
  std::vector<bool> takes_item;
  bool uses_local_memory = false;
  /// As in `metadata::FusedPart`.
  bool synchronises = false;
  bool returns_before_barrier = false;
  bool prints = false;
};

/// Throws `frontend::SourceError` if the kernel cannot be fused.
Reach follow_calls(const Side &side);

} // namespace clcl::rewrite
