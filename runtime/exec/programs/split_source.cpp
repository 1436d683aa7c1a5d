#include "exec/programs/split_source.hpp"

#include "exec/programs/includes.hpp"
#include "exec/system/text.hpp"
#include "metadata/build_options.hpp"
#include "metadata/digest.hpp"
#include "metadata/json.hpp"
#include "metadata/trailer.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

[[noreturn]] void refuse_split_source(std::string_view why) {
  throw Error(CL_BUILD_PROGRAM_FAILURE,
              fmt::format("clcl cannot use what clcl-rewrite recorded in this source: {}", why));
}

/// `text` with one space for each run of white space, and none at its end.
std::string squeezed(std::string_view text) {
  std::string result;
  for (const char c : text)
    if (std::isspace(static_cast<unsigned char>(c)) == 0)
      result += c;
    else if (!result.ends_with(' '))
      result += ' ';
  if (result.ends_with(' ')) result.pop_back();
  return result;
}

/// The lines that are not blank or comments, squeezed, and without a space after a leading `#`.
std::vector<std::string> significant_lines(std::string text) {
  // Each of the files that a program has joined may begin with one.
  for (std::size_t at = 0; (at = text.find(byte_order_mark, at)) != text.npos;)
    text.erase(at, byte_order_mark.size());
  std::vector<std::string> lines = split(without_comments(text + "\n\n;"), '\n');
  if (lines.empty() || lines.back() != ";")
    refuse_split_source("a comment beside it is not closed");
  lines.pop_back();
  for (std::string &line : lines) {
    line = squeezed(line);
    if (line.starts_with("# ")) line.erase(1, 1);
  }
  return lines;
}

/// Fits a split source to the text around it and to the options of its build, or refuses.
class SplitSourceFitter {
public:
  explicit SplitSourceFitter(metadata::CarriedSource source) : source_(std::move(source)) {}

  /// Returns those that a driver needs besides the metadata's.
  std::string take_options(std::string_view text) {
    const auto [words, open_quote] = metadata::split_options(text);
    if (open_quote != 0) refuse_split_source("a quote in the build options is not closed");
    std::vector<std::string> added;
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::string word = metadata::usual_spelling(words[i]);
      if ((word == "-D" || word == "-U" || word == "-I") && i + 1 < words.size())
        word += words[++i];
      if (take_option(word) && !was_built_with(word)) added.push_back(word);
    }
    return join(added, " ");
  }

  /// Call it after `take_options`, whose macros the text before the source may replace.
  Rewritten fit() && {
    std::string pragmas;
    for (const std::string &line : significant_lines(source_.before)) {
      if (line.starts_with("#define "))
        define(line.substr(line.find(' ') + 1), line);
      else if (line.starts_with("#undef "))
        macros_[line.substr(line.find(' ') + 1)] = {std::nullopt, line};
      else if (enables_extension(line))
        pragmas += line + '\n';
      else if (!line.starts_with("#line "))
        refuse_code("before", line);
    }
    for (const std::string &line : significant_lines(source_.after))
      if (!is_idle_afterwards(line)) refuse_code("after", line);
    check_macros();
    prepend(pragmas);
    return {std::move(source_.text), std::move(source_.metadata)};
  }

private:
  struct Macro {
    std::optional<std::string> definition; ///< As in `metadata::Identifiers`.
    std::string origin;                    ///< The option or the line that set it.
  };

  bool was_built_with(std::string_view option) const {
    return std::ranges::count(source_.metadata.build_options, option) != 0;
  }

  /// Returns whether it is for the driver.
  bool take_option(const std::string &word) {
    if (word.starts_with("-D")) {
      std::string line = word.substr(2);
      const std::size_t equals = line.find('=');
      define(equals == line.npos ? line + " 1" : line.replace(equals, 1, " "), word);
    } else if (word.starts_with("-U")) {
      macros_[word.substr(2)] = {std::nullopt, word};
    } else if (word.starts_with("-cl-std=CL") && word.size() == sizeof "-cl-std=CL1.2" - 1) {
      // The source is built in the language in which it was analysed.
      define(fmt::format("__OPENCL_C_VERSION__ {}{}0", word[word.size() - 3], word.back()), word);
    } else if (std::ranges::count(metadata::code_options, word) != 0) {
      if (word == "-cl-fast-relaxed-math") define("__FAST_RELAXED_MATH__ 1", word);
      return true;
    } else if (!word.starts_with("-I") && !word.starts_with("-W") && word != "-w" &&
               !metadata::is_ignored_option(word) && !was_built_with(word)) {
      refuse_split_source(fmt::format(
          "it was rewritten without the option '{}'; give that to clcl-rewrite too", word));
    }
    return false;
  }

  /// `line` is all that follows `#define`.
  void define(const std::string &line, const std::string &origin) {
    const std::size_t end = std::min(line.find_first_of(" ("), line.size());
    macros_[line.substr(0, end)] = {squeezed(line.substr(end)), origin};
  }

  void check_macros() const {
    for (const auto &[name, macro] : macros_) {
      const auto used = source_.identifiers.find(name);
      if (used == source_.identifiers.end()) continue;
      const std::optional<std::string> &then = used->second;
      if (then ? macro.definition == squeezed(*then) : !macro.definition) continue;
      refuse_split_source(fmt::format(
          "'{}' comes too late, since the source was rewritten {}; give it to clcl-rewrite or "
          "add_balanced_kernel()",
          macro.origin,
          then ? fmt::format("with '#define {}{}'", name, *then)
               : fmt::format("with no macro {} given", name)));
    }
  }

  /// Before OpenCL C 1.2, an extension decides the type of `1.0`.
  bool enables_extension(const std::string &line) const {
    return line.starts_with("#pragma OPENCL EXTENSION ") && line.ends_with("enable") &&
           !was_built_with("-cl-std=CL1.0") && !was_built_with("-cl-std=CL1.1");
  }

  /// Whether the line can be left out. PyOpenCL appends a constant to defeat drivers' caches.
  bool is_idle_afterwards(const std::string &line) const {
    for (const char *directive : {"#define ", "#undef ", "#line ", "#pragma OPENCL "})
      if (line.starts_with(directive)) return true;
    return (line.starts_with("__constant ") || line.starts_with("constant ")) &&
           line.find_first_of("(;") == line.size() - 1 && line.ends_with(';') &&
           source_.text.find("extern") == std::string::npos;
  }

  [[noreturn]] static void refuse_code(std::string_view where, const std::string &line) {
    refuse_split_source(fmt::format("code that was not analysed stands {} it ('{:.60}'); have "
                                    "clcl-rewrite rewrite all of the program as one file",
                                    where, line));
  }

  void prepend(const std::string &lines) {
    source_.text.insert(0, lines);
    source_.metadata.source_digest = metadata::digest(source_.text);
    for (std::uint64_t *offset : metadata::offsets_of(source_.metadata)) *offset += lines.size();
  }

  metadata::CarriedSource source_;
  std::map<std::string, Macro> macros_; ///< As they are where the split source begins.
};

} // namespace

std::shared_ptr<Program> build_split_source(std::shared_ptr<Members> members,
                                            std::span<const Unit> units) try {
  for (const Unit &unit : units) {
    for (const auto &header : unit.headers)
      if (metadata::find_carried_source(header.second))
        refuse_split_source("it is included; pass its text as the program's source");
    auto source = unit.spirv ? std::nullopt : metadata::find_carried_source(unit.source);
    if (!source) continue;
    if (units.size() > 1)
      refuse_split_source("it is linked with other sources; join the originals with "
                          "`clcl-rewrite link`");
    SplitSourceFitter fitter(*std::move(source));
    const std::string options = fitter.take_options(unit.options);
    return Program::build(std::move(members), std::move(fitter).fit(), options);
  }
  return nullptr;
} catch (const metadata::FormatError &error) {
  refuse_split_source(error.what());
}

} // namespace clcl::exec
