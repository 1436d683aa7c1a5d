#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::metadata {

/// Bytes of a text. An empty span is a place to insert at.
struct Span {
  std::size_t offset = 0;
  std::size_t length = 0;

  std::size_t end() const { return offset + length; }
  bool contains(const Span &other) const { return offset <= other.offset && other.end() <= end(); }
  auto operator<=>(const Span &) const = default;
};

struct Edit {
  Span span;
  std::string replacement;

  bool operator==(const Edit &) const = default;
};

/// The edits must not overlap, but one may be repeated and then counts once. Insertions at one
/// place keep their order, and precede a replacement that starts there. Each of the `offsets` moves
/// with the text: past the insertions at it, but not past a replacement that starts there.
std::string apply_edits(std::string_view text, std::vector<Edit> edits,
                        std::vector<std::uint64_t *> offsets = {});

} // namespace clcl::metadata
