#include "exec/output/wording.hpp"

#include "exec/system/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

/// The first character of `text` and its length in bytes; 0 and 1 if that is not valid UTF-8.
std::pair<char32_t, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {0, 1};
  char32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return {0, 1};
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  if (code < least[length - 2] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
    return {0, 1};
  return {code, length};
}

/// Whether a character commands a terminal, ends a line or changes the direction of writing.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t character_count(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

/// `value` to three digits, in the largest of `units` that keeps it from being a fraction.
std::string scaled(double value, double step, std::initializer_list<const char *> units) {
  auto unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = unit == units.begin() || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

} // namespace

std::string printable(std::string_view text, std::size_t width) {
  std::vector<std::string> characters;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    characters.emplace_back(is_control(code) ? "?" : text.substr(0, length));
    text.remove_prefix(length);
  }
  if (characters.size() > width) {
    const auto gap = characters.begin() + (width - 3) / 2;
    characters.insert(characters.erase(gap, gap + (characters.size() - width + 3)), "...");
  }
  return join(characters, "");
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string bytes_text(std::uint64_t bytes) {
  return scaled(double(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string time_text(Time time) {
  return time == 0 ? "0 s" : scaled(double(time), 1000, {"ns", "us", "ms", "s"});
}

std::string aligned(const std::vector<TableRow> &rows) {
  std::vector<std::size_t> widths(rows[0].cells.size() - 1);
  for (const TableRow &row : rows)
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], character_count(row.cells[i]));
  std::string text;
  for (const TableRow &row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - character_count(row.cells[i]), ' ');
      text += "  " + (i == 0 ? row.cells[i] + padding : padding + row.cells[i]);
    }
    text += row.cells.back().empty() ? "\n" : "  " + row.cells.back() + '\n';
    for (const std::string &note : row.notes) text += "    " + note + '\n';
  }
  return text;
}

} // namespace clcl::exec
