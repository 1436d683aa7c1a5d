#include "clcl-rewrite/request.hpp"

#include "frontend/errors.hpp"

#include <charconv>
#include <fmt/core.h>

namespace clcl::rewrite_tool {
namespace {

using frontend::take_value;

bool take_path(std::span<const std::string> &words, std::string_view name,
               std::optional<std::string> &path) {
  const auto value = take_value(words, name);
  if (value && value->empty()) frontend::reject_option(name, "its value is empty");
  if (value) path = value;
  return value.has_value();
}

} // namespace

void take_compiler_option(std::span<const std::string> &words, frontend::Options &options) {
  if (const auto text = take_value(words, "--options")) {
    take_option_string(*text, options);
  } else if (const auto definition = take_value(words, "--device-macro")) {
    frontend::set_device_macro(*definition, options);
  } else if (const auto header = take_value(words, "--header")) {
    const std::size_t equals = header->find('=');
    if (equals == 0 || equals == std::string::npos)
      frontend::reject_option("--header " + *header, "expected NAME=FILE");
    options.headers.emplace(header->substr(0, equals), header->substr(equals + 1));
  } else {
    frontend::take_build_option(words, options);
  }
}

bool take_flag(std::span<const std::string> &words, std::string_view name, bool &flag) {
  if (words[0] != name) return false;
  words = words.subspan(1);
  flag = true;
  return true;
}

bool take_number(std::span<const std::string> &words, std::string_view name,
                 std::uint64_t &number) {
  const auto value = take_value(words, name);
  if (!value) return false;
  const char *end = value->data() + value->size();
  if (const auto [stop, error] = std::from_chars(value->data(), end, number);
      error != std::errc() || stop != end)
    frontend::reject_option(fmt::format("{} {}", name, *value), "expected a whole number");
  return true;
}

bool take_input(std::span<const std::string> &words, std::optional<std::string> &input) {
  const std::string &word = words[0];
  if (word != "-" && word.starts_with('-')) return false;
  if (input)
    throw frontend::UsageError(fmt::format("two input files, '{}' and '{}'", *input, word));
  input = word;
  words = words.subspan(1);
  return true;
}

void take_option_string(std::string_view text, frontend::Options &options) {
  const std::vector<std::string> pasted = frontend::split_words(text);
  for (std::span<const std::string> rest = pasted; !rest.empty();)
    frontend::take_build_option(rest, options);
}

bool CommonRequest::take_file_option(std::span<const std::string> &words) {
  return take_path(words, "-o", output) || take_path(words, "--stdin-name", stdin_name) ||
         take_path(words, "--inputs", inputs_file) || take_path(words, "-MF", depfile) ||
         take_path(words, "-MT", depfile_target) || take_flag(words, "-MD", wants_depfile) ||
         take_flag(words, "-MMD", wants_depfile) || take_flag(words, "-MP", phony_targets);
}

void CommonRequest::take_option(std::span<const std::string> &words) {
  if (!take_file_option(words)) take_compiler_option(words, options);
}

// The build options among Clang's flags must reach the metadata too.
void CommonRequest::take_clang_flags(std::span<const std::string> words) {
  if (!words.empty()) words = words.subspan(1);
  while (!words.empty()) {
    if (words[0].starts_with("-cl-") || words[0].starts_with("-O") || words[0] == "-g") {
      frontend::take_build_option(words, options);
      continue;
    }
    if (words[0] != "-Xclang") options.clang_flags.push_back(words[0]);
    words = words.subspan(1);
  }
}

void CommonRequest::settle_outputs(bool needs_output) {
  if (!output && needs_output)
    throw frontend::UsageError("no output file; name one with -o, or print the source with -o -");
  if (!wants_depfile && !depfile) return;
  if (!output || is_stream(*output))
    frontend::reject_option(depfile ? "-MF" : "-MD", "it needs an output file");
  if (!depfile) depfile = with_ending(*output, ".d");
}

frontend::Source CommonRequest::read(const std::string &path) const {
  frontend::Source source = frontend::read_source(path);
  if (path == "-" && stdin_name) source.name = *stdin_name;
  return source;
}

void CommonRequest::write(std::vector<Output> outputs, const std::string &main_file,
                          const frontend::Inputs &inputs) const {
  if (inputs_file) outputs.push_back({*inputs_file, inputs_json(inputs)});
  if (depfile)
    outputs.push_back({*depfile, rewrite_tool::depfile(depfile_target.value_or(*output), main_file,
                                                       inputs, phony_targets)});
  write_outputs(outputs, inputs);
}

} // namespace clcl::rewrite_tool
