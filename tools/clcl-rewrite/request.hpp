// The part of the command line that all commands share. Everything throws `frontend::UsageError`.
#pragma once

#include "clcl-rewrite/outputs.hpp"
#include "frontend/options.hpp"

namespace clcl::rewrite_tool {

/// If `words` starts with `name`, removes it and sets `flag`.
bool take_flag(std::span<const std::string> &words, std::string_view name, bool &flag);

/// If `words` starts with the option `name`, removes it and its value, which becomes `number`.
bool take_number(std::span<const std::string> &words, std::string_view name, std::uint64_t &number);

/// If `words` starts with a file's name, removes it and sets `input`, which must be unset.
bool take_input(std::span<const std::string> &words, std::optional<std::string> &input);

/// Removes one option that concerns a source from the front of `words`, which is not empty, and
/// applies it.
void take_compiler_option(std::span<const std::string> &words, frontend::Options &options);

/// Applies a whole `clBuildProgram` option string.
void take_option_string(std::string_view text, frontend::Options &options);

struct CommonRequest {
  frontend::Options options;
  std::optional<std::string> stdin_name;
  std::optional<std::string> output;
  std::optional<std::string> inputs_file;
  std::optional<std::string> depfile;
  std::optional<std::string> depfile_target;
  bool wants_depfile = false;
  bool phony_targets = false;

  /// If `words` starts with an option about the files above, removes and applies it.
  bool take_file_option(std::span<const std::string> &words);
  /// Removes one option from the front of `words`, which is not empty, and applies it.
  void take_option(std::span<const std::string> &words);
  /// Takes the flags for Clang's front end. `words` is empty or starts with `--`.
  void take_clang_flags(std::span<const std::string> words);
  /// Checks the outputs once all options are taken, and names the depfile.
  void settle_outputs(bool needs_output);

  frontend::Source read(const std::string &path) const;
  /// Writes `outputs`, and the depfile and the list of inputs if they were asked for.
  void write(std::vector<Output> outputs, const std::string &main_file,
             const frontend::Inputs &inputs) const;
};

} // namespace clcl::rewrite_tool
