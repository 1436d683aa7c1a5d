#include "exec/system/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace clcl::exec {
namespace {

/// How many letters must be added, dropped or changed, whatever their case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const bool differs = std::tolower(letter) != std::tolower(static_cast<unsigned char>(to[i]));
      const std::size_t above = row[i + 1];
      row[i + 1] = std::min({diagonal + differs, above + 1, row[i] + 1});
      diagonal = above;
    }
  }
  return row.back();
}

} // namespace

std::string suggestion(std::string_view word, const std::vector<std::string> &names) {
  const std::size_t limit = word.size() > 2 ? 2 : 1;
  std::size_t least = limit + 2;
  std::string best;
  for (const std::string &name : names) {
    std::size_t distance = edit_distance(word, name);
    if (distance > limit && !(word.size() > 2 && name.starts_with(word))) continue;
    distance = std::min(distance, limit + 1);
    if (distance < least) least = distance, best = "; did you mean " + name + "?";
  }
  return best;
}

} // namespace clcl::exec
