// The options of `clBuildProgram`, and what the rewriter must be told of the devices.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::frontend {

/// One item of `-cl-ext=`. The name may be `all`.
struct ExtensionSwitch {
  std::string name;
  bool enabled = true;
};

struct Options {
  /// As `__OPENCL_C_VERSION__` gives it.
  unsigned language_version = 120;
  /// Given to Clang's front end as they are, in order: `-D`, `-U`, `-I`, `-W`, ...
  std::vector<std::string> clang_flags;
  /// What a driver still needs once the source is preprocessed, apart from `language_option`.
  std::vector<std::string> driver_options;
  /// In the order given.
  std::vector<ExtensionSwitch> extensions;
  /// Overrides of the predefined macros that describe a device. No value means undefined.
  std::map<std::string, std::optional<std::string>> device_macros;
  /// The file to read for each included name, ahead of the include path.
  std::map<std::string, std::string> headers;
};

/// The `-cl-std=` that selects `options.language_version`.
std::string language_option(const Options &options);

/// All that a driver needs. That includes the language, because drivers differ in their default,
/// and the version changes what unqualified pointers mean.
std::vector<std::string> build_options(const Options &options);

/// One of `first.driver_options` that can change results and that `second` lacks.
std::optional<std::string> option_only_in(const Options &first, const Options &second);

/// The words of `metadata::split_options`. Throws `UsageError` for a quote that is not closed.
std::vector<std::string> split_words(std::string_view text);

/// If `words` starts with the option `name`, removes it with its value and returns the value. That
/// is the next word, or is joined to the name: with `=` after `--name`, directly otherwise. Throws
/// `UsageError` if the value is missing.
std::optional<std::string> take_value(std::span<const std::string> &words, std::string_view name);

/// Removes one build option from the front of `words`, which is not empty, and applies it. Vendors'
/// options are dropped. Throws `UnknownOption` for anything else.
void take_build_option(std::span<const std::string> &words, Options &options);

/// The `-cl-*` options that `take_build_option` knows, without their values.
std::vector<std::string_view> long_build_options();

/// Applies `NAME=VALUE`, or `NAME` to undefine. Throws `UsageError`.
void set_device_macro(std::string_view definition, Options &options);

/// Throws the `UsageError` for an option, whose text starts with "invalid option".
[[noreturn]] void reject_option(std::string_view option, std::string_view why);

} // namespace clcl::frontend
