// Turns one kernel and its program into a function that a fused kernel can call.
#pragma once

#include "frontend/preprocess.hpp"
#include "metadata/fusion.hpp"
#include "rewrite/fuse_entry.hpp"
#include "rewrite/fuse_survey.hpp"

namespace clcl::rewrite {

/// One of the two kernels, before it is edited.
struct Side {
  const frontend::Preprocessed &source;
  FusionSurvey survey;
  std::size_t kernel = 0; ///< An index into `survey.functions`.

  /// Reports that the kernel cannot be fused, at `place`. Throws `frontend::SourceError`.
  [[noreturn]] void refuse(Span place, std::string_view why) const;
};

/// What a side must know of the whole.
struct SideSetting {
  std::size_t index = 0;
  /// No word of either side starts with it.
  std::string_view prefix;
  const std::set<std::string_view> &other_words;
  unsigned language_version = 0;
};

struct EditedSide {
  /// The program, without its kernels' markers and without the functions that are not needed.
  std::string text;
  EntryCall call;
  /// The largest first.
  std::vector<LocalSlot> slots;
  /// The work-item functions that it calls.
  std::set<std::string> builtins;
  bool prints = false;
};

/// Throws `frontend::SourceError` if the kernel cannot be fused.
EditedSide edit_side(const Side &side, const SideSetting &setting);

} // namespace clcl::rewrite
