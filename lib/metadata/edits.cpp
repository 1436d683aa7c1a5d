#include "metadata/edits.hpp"

#include <algorithm>
#include <stdexcept>

namespace clcl::metadata {

std::string apply_edits(std::string_view text, std::vector<Edit> edits,
                        std::vector<std::uint64_t *> offsets) {
  std::ranges::stable_sort(edits, {}, &Edit::span);
  edits.erase(std::unique(edits.begin(), edits.end()), edits.end());
  std::ranges::sort(offsets, {}, [](const std::uint64_t *offset) { return *offset; });
  std::string result;
  std::size_t copied = 0;
  auto next = offsets.begin();
  const auto move_offsets_before = [&](std::size_t end) {
    for (; next != offsets.end() && **next < end; ++next) **next += result.size() - copied;
  };
  for (const Edit &edit : edits) {
    if (edit.span.offset < copied) throw std::logic_error("two edits of the source overlap");
    move_offsets_before(edit.span.end());
    result += text.substr(copied, edit.span.offset - copied);
    result += edit.replacement;
    copied = edit.span.end();
  }
  move_offsets_before(SIZE_MAX);
  result += text.substr(copied);
  return result;
}

} // namespace clcl::metadata
