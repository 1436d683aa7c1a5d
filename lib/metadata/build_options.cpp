#include "metadata/build_options.hpp"

#include <algorithm>
#include <cctype>

namespace clcl::metadata {
namespace {

/// The length of the character constant at the start of `text`, or 0.
std::size_t character_constant_length(std::string_view text) {
  const std::size_t length = text.starts_with("'\\") ? 4 : 3;
  return text.size() >= length && text[0] == '\'' && text[length - 1] == '\'' ? length : 0;
}

} // namespace

std::string usual_spelling(const std::string &word) {
  return word == "-cl-no-signed-zeroes" ? "-cl-no-signed-zeros" : word;
}

bool is_ignored_option(std::string_view word) {
  constexpr std::string_view vendor_prefixes[] = {
      "-cl-nv-",   "-cl-intel-", "-cl-amd-", "-cl-arm-", "-cl-qcom-", "-cl-img-",
      "-cl-pocl-", "-nv-",       "-qcom-",   "-fbin-",   "-fno-bin-", "-save-temps"};
  if (word == "-g" || (word.size() == 3 && word.starts_with("-O"))) return true;
  return std::ranges::any_of(vendor_prefixes, [&](auto start) { return word.starts_with(start); });
}

OptionWords split_options(std::string_view text) {
  constexpr std::string_view protectable = "\"'\\ ";
  std::vector<std::string> words;
  std::string word;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const std::size_t constant = quote == 0 && c == '\'' && word.find('=') != std::string::npos
                                     ? character_constant_length(text.substr(i))
                                     : 0;
    if (constant != 0) {
      word += text.substr(i, constant);
      i += constant - 1;
    } else if (c == '\\' && quote != '\'' && i + 1 < text.size() &&
               protectable.find(text[i + 1]) != std::string_view::npos) {
      word += text[++i];
    } else if (quote != 0) {
      if (c == quote)
        quote = 0;
      else
        word += c;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
      word += c;
    } else if (!word.empty()) {
      words.push_back(word);
      word.clear();
    }
  }
  if (!word.empty() || quote != 0) words.push_back(word);
  return {std::move(words), quote};
}

} // namespace clcl::metadata
