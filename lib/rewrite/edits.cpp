#include "rewrite/edits.hpp"

#include <algorithm>
#include <stdexcept>

namespace clcl::rewrite {

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {}, &Edit::span);
  edits.erase(std::unique(edits.begin(), edits.end()), edits.end());
  std::string result;
  std::size_t copied = 0;
  for (const Edit &edit : edits) {
    if (edit.span.offset < copied) throw std::logic_error("two edits of the source overlap");
    result += text.substr(copied, edit.span.offset - copied);
    result += edit.replacement;
    copied = edit.span.offset + edit.span.length;
  }
  result += text.substr(copied);
  return result;
}

} // namespace clcl::rewrite
