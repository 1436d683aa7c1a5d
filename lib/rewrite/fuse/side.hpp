// Turns one kernel and its program into a function that a fused kernel can call.
#pragma once

#include "rewrite/fuse/entry.hpp"
#include "rewrite/fuse/reach.hpp"

namespace clcl::rewrite {

/// What editing one of the two kernels needs to know of the fused whole.
struct SideSetting {
  std::size_t index = 0;
  /// The prefix for added names. No word of either kernel's program starts with it.
  std::string_view prefix;
  const std::set<std::string_view> &other_words;
  unsigned language_version = 0;
};

struct EditedSide {
  /// The program, without its kernels' markers and without the functions that are not needed.
  std::string text;
  EntryCall call;
  /// The memory for the kernel's `local` variables, the largest first.
  std::vector<LocalSlot> slots;
  /// The work-item functions that it calls.
  std::set<std::string> builtins;
};

/// Throws `frontend::SourceError` if the kernel cannot be fused.
EditedSide edit_side(const Side &side, const Reach &reach, const SideSetting &setting);

} // namespace clcl::rewrite
