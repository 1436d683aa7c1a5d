#include "fuzz.hpp"

#include <cctype>

namespace clcl::test {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::vector<std::string> words_of(std::string_view text) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  std::vector<std::string> words;
  for (const char c : text)
    if (!words.empty() && in_word(c) && in_word(words.back()[0]))
      words.back() += c;
    else
      words.emplace_back(1, c);
  return words;
}

std::string odd_number(Random &random) {
  if (random.one_in(2)) return std::to_string(random.below(70));
  return random.pick({"0",
                      "-1",
                      "255",
                      "65536",
                      "2147483647",
                      "-2147483648",
                      "4294967295",
                      "4294967297",
                      "281474976710655",
                      "9223372036854775807",
                      "9223372036854775808",
                      "18446744073709551615",
                      "18446744073709551616",
                      "0.5",
                      "1e308",
                      "-1e308",
                      "1e-320",
                      "null",
                      "[]",
                      "{}",
                      "\"\""});
}

} // namespace

std::string mutate(std::string_view text, Random &random) {
  std::vector<std::string> words = words_of(text);
  if (words.empty()) return odd_number(random);
  for (int edits = random.between(1, 3); edits > 0; edits--) {
    std::size_t at = random.below(words.size());
    const std::size_t other = random.below(words.size());
    const int kind = random.below(9);
    while (kind < 4 && at + 1 < words.size() && !is_digit(words[at].c_str()[0])) at++;
    std::string &word = words[at];
    if (kind == 0 && random.one_in(20)) {
      const std::size_t depth = random.pick({3, 300});
      const char *pair = random.pick({"[]", "[]", "()"});
      word = std::string(depth, pair[0]).append(word).append(depth, pair[1]);
    } else if (kind < 4) {
      word = odd_number(random);
    } else if (kind < 6) {
      word = words[other];
    } else if (kind == 6) {
      word = std::string(random.below(2), char(random.below(256)));
    } else {
      // Drops a run of words, or repeats it elsewhere.
      std::string run;
      for (std::size_t end = std::min(words.size(), at + random.between(1, 40)); at < end; at++)
        run += kind == 7 ? std::exchange(words[at], "") : words[at];
      if (kind == 8) words[other] += run;
    }
  }
  std::string result;
  for (const std::string &word : words) result += word;
  return result;
}

} // namespace clcl::test
