#include "exec/programs/includes.hpp"

#include "exec/system/text.hpp"
#include "metadata/digest.hpp"

#include <algorithm>
#include <deque>
#include <fmt/core.h>
#include <set>

namespace clcl::exec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view line_blanks = " \t\r\f\v";

/// The operand of an `#include` or of `__has_include`.
struct Inclusion {
  std::size_t offset = 0;
  std::string operand; ///< A name in quotes or angle brackets, or macros.
  bool next = false;   ///< The word ends in `_next`.
  bool test = false;   ///< It is `__has_include`.
};

std::vector<Inclusion> find_inclusions(const std::string &source) {
  constexpr std::string_view word = "include";
  if (source.find(word) == source.npos) return {};
  const std::string clean = without_comments(source);
  const std::string_view text = clean;
  std::vector<Inclusion> found;
  for (std::size_t at = 0; (at = text.find(word, at)) != text.npos;) {
    std::string_view before = text.substr(0, at);
    Inclusion inclusion{.test = before.ends_with("__has_")};
    before = before.substr(0, before.find_last_not_of(line_blanks) + 1);
    const bool hash = before.ends_with('#');
    before.remove_suffix(hash ? 1 : 0);
    before = before.substr(0, before.find_last_not_of(line_blanks) + 1);
    at += word.size();
    if (!inclusion.test && !(hash && (before.empty() || before.ends_with('\n')))) continue;
    inclusion.next = text.substr(at).starts_with("_next");
    at = text.find_first_not_of(" \t\r\f\v(", at + (inclusion.next ? 5 : 0));
    if (at == text.npos) break;
    std::string_view operand = text.substr(at, text.find('\n', at) - at);
    const bool literal = operand.starts_with('"') || operand.starts_with('<');
    operand = operand.substr(0, literal ? operand.find(operand[0] == '"' ? '"' : '>', 1) + 1
                                        : operand.find_last_not_of(line_blanks) + 1);
    if (operand.empty() || (inclusion.test && !literal)) continue;
    inclusion.offset = at;
    inclusion.operand = operand;
    found.push_back(std::move(inclusion));
    at += operand.size();
  }
  return found;
}

/// Those of the `-I` options, and then the working directory.
std::vector<fs::path> search_folders(std::string_view options) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0, quote = 0; i < options.size(); ++i) {
    const unsigned char c = options[i];
    if (c == '\\' && quote != '\'' && i + 1 < options.size())
      words.back() += options[++i];
    else if (quote != 0 ? c == quote : c == '"' || c == '\'')
      quote ^= c;
    else if (quote != 0 || std::isspace(c) == 0)
      words.back() += char(c);
    else if (!words.back().empty() && words.back() != "-I")
      words.emplace_back();
  }
  std::vector<fs::path> folders;
  for (const std::string &word : words)
    if (word.starts_with("-I")) folders.emplace_back(word.substr(2));
  folders.emplace_back();
  return folders;
}

/// Gives each file a header whose name no folder has, and points the directives at those.
class HeaderEmbedder {
public:
  HeaderEmbedder(const Members &members, const Unit &unit)
      : members_(members), unit_(unit), folders_(search_folders(unit.options)) {
    for (const auto &header : unit.headers)
      given_.insert(fs::path(header.first).lexically_normal());
  }

  Unit embed() {
    result_.source = redirect(unit_.source, {});
    for (const auto &[name, contents] : unit_.headers)
      pending_.push_back({name, contents, {fs::path(name).parent_path()}});
    for (; !pending_.empty(); pending_.pop_front()) {
      const Pending &header = pending_.front();
      result_.headers.emplace_back(header.name, redirect(header.text, header.place));
    }
    return std::move(result_);
  }

private:
  /// Where a text came from, which decides where its own directives look.
  struct Place {
    fs::path folder;
    std::size_t next = 0; ///< The index in `folders_` at which `#include_next` starts.
    bool on_disk = false;
  };
  struct Pending {
    std::string name;
    std::string text;
    Place place;
  };

  std::string redirect(const std::string &text, const Place &place) {
    std::string result;
    std::size_t copied = 0;
    for (const Inclusion &inclusion : find_inclusions(text)) {
      const bool literal = inclusion.operand[0] == '"' || inclusion.operand[0] == '<';
      std::optional<std::string> name = literal ? resolve(inclusion.operand, inclusion.next, place)
                                                : resolve_computed(inclusion, place);
      // A file that is included and absent is a driver's own, or is never reached.
      if (!name && inclusion.test) name = "\"clcl-absent.h\"";
      if (!name) continue;
      result.append(text, copied, inclusion.offset - copied);
      if (inclusion.next) result.erase(result.rfind("_next"), 5);
      result += ' ' + *name;
      copied = inclusion.offset + inclusion.operand.size();
      for (std::size_t i = inclusion.offset; i < copied; ++i)
        if (text[i] == '\n') result += "\\\n";
    }
    return result.append(text, copied);
  }

  /// The operand that names the copy of what `operand` names now.
  std::optional<std::string> resolve(const std::string &operand, bool next, const Place &place) {
    const fs::path name = operand.substr(1, operand.size() - 2);
    const bool beside = operand[0] == '"' && !next;
    if (beside && given_.contains((place.folder / name).lexically_normal()) && !place.on_disk)
      return operand;
    if (!next && given_.contains(name.lexically_normal())) return operand;
    if (beside)
      if (auto copy = copy_of(place.folder / name, place.next)) return copy;
    for (std::size_t i = next ? place.next : 0; i < folders_.size(); ++i)
      if (auto copy = copy_of(folders_[i] / name, i + 1)) return copy;
    return std::nullopt;
  }

  std::optional<std::string> copy_of(const fs::path &path, std::size_t next) {
    std::error_code error;
    if (!is_regular_file(path, error)) return std::nullopt;
    // `#pragma once` needs one copy of a file, by whichever path it is reached.
    std::optional<std::string> &operand = copies_[canonical(path, error)];
    if (operand) return operand;
    std::optional<std::string> text = read_file(path);
    if (!text) return std::nullopt;
    if (text->starts_with(byte_order_mark)) text->erase(0, byte_order_mark.size());
    std::string shown;
    for (const char c : path.native()) shown += c == '"' || c == '\\' || c == '\n' ? '_' : c;
    return operand = add_header(fmt::format("#line 1 \"{}\"\n{}", shown, *text),
                                {path.parent_path(), next, true});
  }

  std::string add_header(std::string text, Place place) {
    const std::string name =
        fmt::format("clcl-{}.h", metadata::digest(place.folder.native() + text));
    if (added_.insert(name).second) pending_.push_back({name, std::move(text), std::move(place)});
    return '"' + name + '"';
  }

  /// The directive gets a header of its own, which includes the files that it stood for in turn.
  std::optional<std::string> resolve_computed(const Inclusion &inclusion, const Place &place) {
    std::string macros = inclusion.operand;
    std::erase_if(macros, [](char c) { return line_blanks.find(c) != line_blanks.npos; });
    const auto found = computed().find(macros);
    if (found == computed().end()) {
      // A driver that reaches it has to look beside the original.
      const std::string option = " -I" + place.folder.native();
      if (place.on_disk && !place.folder.empty() && option.rfind(' ') == 0)
        result_.options += option;
      return std::nullopt;
    }
    const std::vector<std::string> &names = found->second;
    if (std::ranges::count(names, names[0]) == std::ssize(names))
      return resolve(names[0], inclusion.next, place).value_or(names[0]);
    std::string turns = "#if 0\n";
    for (std::size_t i = 0; i < names.size(); ++i)
      turns += fmt::format("#elif !defined(__CLCL_{0}_{1})\n#define __CLCL_{0}_{1}\n#include {2}\n",
                           metadata::digest(macros), i, names[i]);
    return add_header(turns + "#else\n#error this is included more often than clcl saw\n#endif\n",
                      place);
  }

  const ComputedIncludes &computed() {
    try {
      if (!computed_) computed_ = find_computed_includes(members_, unit_);
    } catch (const Error &) {
      computed_.emplace();
    }
    return *computed_;
  }

  const Members &members_;
  const Unit &unit_;
  std::vector<fs::path> folders_;
  std::set<fs::path> given_; ///< The names of the unit's own headers.
  std::set<std::string> added_;
  std::map<fs::path, std::optional<std::string>> copies_;
  std::deque<Pending> pending_;
  std::optional<ComputedIncludes> computed_;
  Unit result_{{}, unit_.options};
};

} // namespace

std::string without_comments(std::string text) {
  const auto blank = [&](std::size_t &at, std::size_t end) {
    end = std::min(end, text.size());
    std::fill(text.data() + at, text.data() + end, ' ');
    at = end - 1;
  };
  if (text.starts_with(byte_order_mark)) text.replace(0, 3, 3, ' ');
  for (std::size_t at = 0; (at = text.find('\\', at)) != text.npos; ++at)
    if (const std::size_t end = text.find_first_not_of(line_blanks, at + 1);
        end != text.npos && text[end] == '\n')
      blank(at, end + 1);
  for (std::size_t at = 0; (at = text.find_first_of("/\"'", at)) != text.npos; ++at) {
    if (const char quote = text[at]; quote != '/') {
      while (++at < text.size() && text[at] != quote && text[at] != '\n')
        if (text[at] == '\\') ++at;
    } else if (text[at + 1] == '/') {
      blank(at, text.find('\n', at));
    } else if (text[at + 1] == '*') {
      blank(at, std::min(text.find("*/", at + 2), text.size()) + 2);
    }
  }
  return text;
}

Unit embed_headers(const Members &members, const Unit &unit) {
  return HeaderEmbedder(members, unit).embed();
}

} // namespace clcl::exec
