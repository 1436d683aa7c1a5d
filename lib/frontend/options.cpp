#include "frontend/options.hpp"

#include "frontend/errors.hpp"
#include "metadata/build_options.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/core.h>

namespace clcl::frontend {
namespace {

using metadata::code_options;

bool is_identifier(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, allowed);
}

void forward(const std::string &option, Options &options) {
  if (std::ranges::count(options.driver_options, option) == 0)
    options.driver_options.push_back(option);
}

void set_language(const std::string &version, Options &options) {
  static const std::map<std::string, unsigned> versions{
      {"CL1.0", 100}, {"CL1.1", 110}, {"CL1.2", 120}, {"CL2.0", 200}, {"CL3.0", 300}};
  std::string name = version;
  for (char &c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  const auto found = versions.find(name);
  if (found == versions.end())
    reject_option("-cl-std=" + version, "expected CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0");
  options.language_version = found->second;
}

void switch_extensions(std::string_view list, Options &options) {
  do {
    const std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), item.size() + 1));
    const bool has_sign = item.starts_with('+') || item.starts_with('-');
    const std::string_view name = item.substr(has_sign ? 1 : 0);
    if (!is_identifier(name))
      reject_option(fmt::format("-cl-ext={}", item), "expected +NAME or -NAME");
    options.extensions.push_back({std::string(name), !item.starts_with('-')});
  } while (!list.empty());
}

} // namespace

std::string language_option(const Options &options) {
  const unsigned version = options.language_version;
  return fmt::format("-cl-std=CL{}.{}", version / 100, version / 10 % 10);
}

std::vector<std::string> build_options(const Options &options) {
  std::vector<std::string> all = options.driver_options;
  all.push_back(language_option(options));
  return all;
}

std::optional<std::string> option_only_in(const Options &first, const Options &second) {
  for (const std::string &option : first.driver_options)
    if (option != "-w" && option != "-cl-kernel-arg-info" &&
        option != "-cl-uniform-work-group-size" &&
        std::ranges::count(second.driver_options, option) == 0)
      return option;
  return std::nullopt;
}

std::vector<std::string_view> long_build_options() {
  std::vector<std::string_view> names{"-cl-std", "-cl-ext", "-cl-single-precision-constant"};
  names.insert(names.end(), code_options.begin(), code_options.end());
  return names;
}

void reject_option(std::string_view option, std::string_view why) {
  throw UsageError(fmt::format("invalid option '{}': {}", option, why));
}

std::vector<std::string> split_words(std::string_view text) {
  metadata::OptionWords split = metadata::split_options(text);
  if (split.open_quote != 0)
    reject_option(split.words.back(), fmt::format("the closing {} is missing", split.open_quote));
  return std::move(split.words);
}

std::optional<std::string> take_value(std::span<const std::string> &words, std::string_view name) {
  const std::string &word = words.front();
  if (word == name) {
    if (words.size() < 2) reject_option(word, "its value is missing");
    const std::string &value = words[1];
    words = words.subspan(2);
    return value;
  }
  const std::string joined = std::string(name) + (name.starts_with("--") ? "=" : "");
  if (!word.starts_with(joined)) return std::nullopt;
  words = words.subspan(1);
  return word.substr(joined.size());
}

void take_build_option(std::span<const std::string> &words, Options &options) {
  for (const char *name : {"-D", "-U", "-I"}) {
    if (const auto value = take_value(words, name)) {
      options.clang_flags.insert(options.clang_flags.end(), {name, *value});
      return;
    }
  }
  const std::string word = metadata::usual_spelling(words[0]);
  words = words.subspan(1);
  if (word.starts_with("-cl-std=")) {
    set_language(word.substr(word.find('=') + 1), options);
  } else if (word.starts_with("-cl-ext=")) {
    switch_extensions(word.substr(word.find('=') + 1), options);
  } else if (word == "-w" || word == "-cl-single-precision-constant") {
    options.clang_flags.push_back(word);
    forward(word, options);
  } else if (word.starts_with("-W")) {
    // Not for drivers: expanded macros draw warnings that the user's source does not.
    options.clang_flags.push_back(word);
  } else if (std::ranges::count(code_options, word) != 0) {
    forward(word, options);
  } else if (!metadata::is_ignored_option(word)) {
    throw UnknownOption(word);
  }
}

void set_device_macro(std::string_view definition, Options &options) {
  const std::size_t equals = definition.find('=');
  const std::string name(definition.substr(0, equals));
  if (!is_identifier(name) || definition.find_first_of("\r\n\\") != std::string_view::npos)
    reject_option(fmt::format("--device-macro {}", definition), "expected NAME or NAME=VALUE");
  auto &value = options.device_macros[name];
  value.reset();
  if (equals != std::string_view::npos) value = definition.substr(equals + 1);
}

} // namespace clcl::frontend
