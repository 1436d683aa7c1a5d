#include "clcl-rewrite/split_command.hpp"

#include "analysis/analysis.hpp"
#include "clcl-rewrite/outputs.hpp"
#include "frontend/errors.hpp"
#include "metadata/json.hpp"
#include "rewrite/split.hpp"

#include <fmt/core.h>

namespace clcl::rewrite_tool {
namespace {

using frontend::take_value;
using frontend::UsageError;

struct Request {
  frontend::Options options;
  std::optional<std::string> input;
  std::optional<std::string> stdin_name;
  std::optional<std::string> output;
  std::optional<std::string> inputs_file;
  std::optional<std::string> depfile;
  std::optional<std::string> depfile_target;
  bool wants_depfile = false;
  bool phony_targets = false;
  bool explain = false;
  bool preprocess_only = false;
  bool features = false;
};

bool take_flag(std::span<const std::string> &words, std::string_view name, bool &flag) {
  if (words[0] != name) return false;
  words = words.subspan(1);
  flag = true;
  return true;
}

bool take_path(std::span<const std::string> &words, std::string_view name,
               std::optional<std::string> &path) {
  const auto value = take_value(words, name);
  if (value && value->empty()) frontend::reject_option(name, "its value is empty");
  if (value) path = value;
  return value.has_value();
}

void take_compiler_option(std::span<const std::string> &words, frontend::Options &options) {
  if (const auto text = take_value(words, "--options")) {
    const std::vector<std::string> pasted = frontend::split_words(*text);
    for (std::span<const std::string> rest = pasted; !rest.empty();)
      frontend::take_build_option(rest, options);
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

/// The build options among Clang's flags must reach the metadata too.
void take_clang_flags(std::span<const std::string> words, frontend::Options &options) {
  while (!words.empty()) {
    if (words[0].starts_with("-cl-") || words[0].starts_with("-O") || words[0] == "-g") {
      frontend::take_build_option(words, options);
      continue;
    }
    if (words[0] != "-Xclang") options.clang_flags.push_back(words[0]);
    words = words.subspan(1);
  }
}

Request read_request(std::span<const std::string> words, bool features) {
  Request request{.features = features};
  while (!words.empty() && words[0] != "--") {
    if (words[0] == "-" || !words[0].starts_with('-')) {
      if (request.input)
        throw UsageError(fmt::format("two input files, '{}' and '{}'", *request.input, words[0]));
      request.input = words[0];
      words = words.subspan(1);
      continue;
    }
    const bool taken = take_path(words, "-o", request.output) ||
                       take_path(words, "--stdin-name", request.stdin_name) ||
                       take_path(words, "--inputs", request.inputs_file) ||
                       take_path(words, "-MF", request.depfile) ||
                       take_path(words, "-MT", request.depfile_target) ||
                       take_flag(words, "-MD", request.wants_depfile) ||
                       take_flag(words, "-MMD", request.wants_depfile) ||
                       take_flag(words, "-MP", request.phony_targets) ||
                       take_flag(words, "--explain", request.explain) ||
                       take_flag(words, "-E", request.preprocess_only);
    if (!taken) take_compiler_option(words, request.options);
  }
  if (!words.empty()) take_clang_flags(words.subspan(1), request.options);

  if (!request.input) throw UsageError("no input file; see --help");
  if (request.preprocess_only && request.explain)
    frontend::reject_option("--explain", "-E analyses nothing");
  if (request.preprocess_only && features) frontend::reject_option("-E", "it counts nothing");
  if ((request.preprocess_only || features) && !request.output) request.output = "-";
  if (!request.output && !request.explain)
    throw UsageError("no output file; name one with -o, or print the source with -o -");
  if (request.wants_depfile || request.depfile) {
    if (!request.output || is_stream(*request.output))
      frontend::reject_option(request.depfile ? "-MF" : "-MD", "it needs an output file");
    if (!request.depfile) request.depfile = with_ending(*request.output, ".d");
  }
  return request;
}

void carry_out(const Request &request) {
  frontend::Source input = frontend::read_source(*request.input);
  if (request.input == "-" && request.stdin_name) input.name = *request.stdin_name;
  const frontend::Preprocessed source = frontend::preprocess(input, request.options);

  std::vector<Output> outputs;
  std::string explanation;
  if (request.preprocess_only) {
    outputs.push_back({*request.output, source.text});
  } else {
    rewrite::SplitProgram program = rewrite::split(source, request.options);
    if (request.explain)
      for (const metadata::Kernel &kernel : program.metadata.kernels)
        explanation += analysis::explain(kernel);
    if (request.features)
      program.source = metadata::counts_to_json(program.metadata);
    else if (request.output && !is_stream(*request.output))
      outputs.push_back(
          {with_ending(*request.output, ".json"), metadata::to_json(program.metadata)});
    if (request.output) outputs.push_back({*request.output, std::move(program.source)});
  }
  if (request.inputs_file) outputs.push_back({*request.inputs_file, inputs_json(*source.inputs)});
  if (request.depfile)
    outputs.push_back(
        {*request.depfile, depfile(request.depfile_target.value_or(*request.output), *request.input,
                                   *source.inputs, request.phony_targets)});
  write_outputs(outputs, *source.inputs);
  fmt::print(request.output == "-" ? stderr : stdout, "{}", explanation);
}

} // namespace

void run_split(std::span<const std::string> words) { carry_out(read_request(words, false)); }

void run_features(std::span<const std::string> words) { carry_out(read_request(words, true)); }

} // namespace clcl::rewrite_tool
