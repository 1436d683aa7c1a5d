// Random choices and text, which are the same for one seed with every compiler and library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace clcl::test {

class Random {
public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  int below(std::size_t count) { return int(engine_() % count); }
  /// Both ends are included.
  int between(int low, int high) { return low + below(high - low + 1); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T> T pick(std::initializer_list<T> all) { return all.begin()[below(all.size())]; }
  template <class T> void shuffle(std::vector<T> &all) {
    for (std::size_t i = all.size(); i > 1; i--) std::swap(all[i - 1], all[below(i)]);
  }

private:
  std::mt19937_64 engine_;
};

struct Piece {
  Piece(std::string text) : text(std::move(text)) {}
  Piece(const char *text) : text(text) {}
  template <std::integral T> Piece(T number) : text(std::to_string(number)) {}
  std::string text;
};

/// Replaces `$0` to `$9`. The pieces come in braces because those, unlike arguments, are evaluated
/// in order, and most of them make random choices.
inline std::string code(std::string_view pattern, std::initializer_list<Piece> pieces) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); i++)
    if (pattern[i] == '$')
      text += pieces.begin()[pattern[++i] - '0'].text;
    else
      text += pattern[i];
  return text;
}

} // namespace clcl::test
