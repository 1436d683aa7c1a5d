#include "metadata/trailer.hpp"

#include "metadata/digest.hpp"
#include "metadata/json.hpp"

#include <fmt/core.h>

namespace clcl::metadata {
namespace {

/// The rewriter drops all comments, so no line of the user's can begin like these.
constexpr std::string_view trailer_start = "\n// clcl-metadata ",
                           trailer_end = "\n// clcl-metadata-end ";
constexpr std::string_view trailer_version = "1";
constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string to_base64(std::string_view bytes) {
  std::string text;
  unsigned waiting = 0, count = 0;
  for (const unsigned char byte : bytes) {
    waiting = waiting << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += base64_digits[waiting >> (count - 6) & 63];
  }
  if (count != 0) text += base64_digits[waiting << (6 - count) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

/// Reads lines that each begin with `//`, and skips what is no digit.
std::string from_base64_comment(std::string_view lines) {
  std::string bytes;
  unsigned waiting = 0, count = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at] == '\n') {
      at += 2;
    } else if (const std::size_t digit = base64_digits.find(lines[at]); digit != lines.npos) {
      waiting = waiting << 6 | digit;
      for (count += 6; count >= 8; count -= 8) bytes += char(waiting >> (count - 8));
    }
  }
  return bytes;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (std::size_t end = 0; (end = text.find("\r\n")) != text.npos; text.remove_prefix(end + 1))
    plain += text.substr(0, end);
  return plain.append(text);
}

/// The position of the line end that follows `at`, or else the size of the text.
std::size_t line_end(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at + 1), text.size());
}

/// Removes one field from the front of `fields`.
std::string_view take_field(std::string_view &fields) {
  const std::string_view field = fields.substr(0, fields.find('\0'));
  fields.remove_prefix(std::min(fields.size(), field.size() + 1));
  return field;
}

} // namespace

std::string make_trailer(std::string_view json, const Identifiers &identifiers) {
  constexpr std::size_t digits_in_line = 96;
  std::string fields = std::string(json) + '\0';
  for (const auto &[name, definition] : identifiers)
    fields.append(name).append(definition ? '=' + *definition : "") += '\0';
  std::string text =
      fmt::format("{}{} describes the text above. To change that text, run clcl-rewrite again.",
                  trailer_start.substr(1), trailer_version);
  const std::string digits = to_base64(fields);
  for (std::size_t at = 0; at < digits.size(); at += digits_in_line)
    text.append("\n// ").append(digits, at, digits_in_line);
  return text.append(trailer_end).append(digest(fields)) += '\n';
}

std::string digested_text(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string plain = with_plain_line_ends(text);
  const std::size_t start = plain.find(trailer_start), end = plain.find(trailer_end, start);
  if (end != plain.npos && line_end(plain, end) + 1 >= plain.size()) plain.resize(start + 1);
  return plain;
}

std::optional<CarriedSource> find_carried_source(std::string_view text) {
  if (text.find(trailer_start) == text.npos) return std::nullopt;
  const std::string owner = with_plain_line_ends(text);
  text = owner;
  const std::size_t start = text.find(trailer_start), end = text.find(trailer_end, start);
  std::string_view version = text.substr(start + trailer_start.size());
  version = version.substr(0, version.find_first_of(" \n"));
  if (version != trailer_version)
    throw FormatError(fmt::format("its closing comment has version {}, but this clcl reads up to "
                                  "version {}",
                                  version, trailer_version));
  if (end == text.npos) throw FormatError("its closing comment has been cut short");
  const std::size_t digits = line_end(text, start);
  const std::string bytes = from_base64_comment(text.substr(digits, end - digits));
  if (!text.substr(end + trailer_end.size()).starts_with(digest(bytes)))
    throw FormatError("its closing comment has been changed");

  std::string_view fields = bytes;
  CarriedSource found{.after = std::string(text.substr(line_end(text, end))),
                      .metadata = from_json(take_field(fields))};
  while (!fields.empty()) {
    const std::string_view field = take_field(fields);
    const std::size_t equals = field.find('=');
    auto &definition = found.identifiers[std::string(field.substr(0, equals))];
    if (equals != field.npos) definition = field.substr(equals + 1);
  }
  // A string in the source may look like the heading, but cannot begin a line.
  std::size_t heading = text.rfind('\n' + std::string(split_heading), start);
  heading = heading != text.npos ? heading + 1 : std::min(text.find(split_heading), start);
  found.before = text.substr(0, heading);
  found.text = text.substr(heading, start + 1 - heading);
  if (digest(found.text) != found.metadata.source_digest)
    throw FormatError("it has been edited since, so what was found out about it may not hold; "
                      "edit the original and run clcl-rewrite again");
  return found;
}

std::vector<std::uint64_t *> offsets_of(Program &program) {
  std::vector<std::uint64_t *> offsets;
  for (HiddenOperand &operand : program.hidden_operands)
    offsets.insert(offsets.end(), {&operand.first, &operand.last});
  for (Kernel &kernel : program.kernels) {
    if (!kernel.places) continue;
    offsets.insert(offsets.end(), {&kernel.places->name, &kernel.places->body});
    if (kernel.places->body_end) offsets.push_back(&*kernel.places->body_end);
    for (std::optional<std::uint64_t> &name : kernel.places->parameters)
      if (name) offsets.push_back(&*name);
  }
  return offsets;
}

} // namespace clcl::metadata
