#include "clcl-rewrite/split_command.hpp"

#include "analysis/analysis.hpp"
#include "clcl-rewrite/request.hpp"
#include "frontend/errors.hpp"
#include "metadata/json.hpp"
#include "rewrite/link/link.hpp"

#include <fmt/core.h>

namespace clcl::rewrite_tool {
namespace {

using frontend::UsageError;

struct Request : CommonRequest {
  std::optional<std::string> input;
  bool explain = false;
  bool preprocess_only = false;
  bool computed_includes = false;
  bool features = false;
};

Request read_request(std::span<const std::string> words, bool features) {
  Request request;
  request.features = features;
  while (!words.empty() && words[0] != "--") {
    if (!take_input(words, request.input) && !take_flag(words, "--explain", request.explain) &&
        !take_flag(words, "-E", request.preprocess_only) &&
        !take_flag(words, "--computed-includes", request.computed_includes))
      request.take_option(words);
  }
  request.take_clang_flags(words);

  if (!request.input) throw UsageError("no input file; see --help");
  if (request.preprocess_only && request.explain)
    frontend::reject_option("--explain", "-E analyses nothing");
  if (request.preprocess_only && features) frontend::reject_option("-E", "it counts nothing");
  if (request.computed_includes && (request.preprocess_only || request.explain || features))
    frontend::reject_option("--computed-includes", "its list is the only output");
  if ((request.preprocess_only || request.computed_includes || features) && !request.output)
    request.output = "-";
  request.settle_outputs(!request.explain);
  return request;
}

void write_program(const Request &request, rewrite::SplitProgram program,
                   const frontend::Inputs &inputs) {
  std::vector<Output> outputs;
  std::string explanation;
  if (request.explain)
    for (std::size_t i = 0; i < program.names.size(); ++i)
      explanation += analysis::explain(program.metadata.kernels[i], program.names[i]);
  if (request.features) {
    program.source = metadata::counts_to_json(program.metadata);
  } else if (request.output) {
    std::string json = metadata::to_json(program.metadata);
    program.source += metadata::make_trailer(json, program.identifiers);
    if (!is_stream(*request.output))
      outputs.push_back({with_ending(*request.output, ".json"), std::move(json)});
  }
  if (request.output) outputs.push_back({*request.output, std::move(program.source)});
  if (request.output == "-")
    fmt::print(stderr, "{}", explanation);
  else if (request.explain)
    outputs.push_back({"-", std::move(explanation)});
  request.write(std::move(outputs), *request.input, inputs);
}

void carry_out(const Request &request) {
  const frontend::Source input = request.read(*request.input);
  if (request.computed_includes) {
    frontend::Inputs inputs;
    const std::string list = frontend::list_computed_includes(input, request.options, inputs);
    return request.write({{*request.output, list}}, *request.input, inputs);
  }
  const frontend::Preprocessed source = frontend::preprocess(input, request.options);
  if (request.preprocess_only)
    return request.write({{*request.output, source.text}}, *request.input, *source.inputs);
  write_program(request, rewrite::split(source, request.options), *source.inputs);
}

} // namespace

void run_split(std::span<const std::string> words) { carry_out(read_request(words, false)); }

void run_features(std::span<const std::string> words) { carry_out(read_request(words, true)); }

void run_link(std::span<const std::string> words) {
  Request request;
  frontend::Inputs inputs;
  std::vector<rewrite::LinkInput> units;
  while (!words.empty()) {
    if (std::optional<std::string> path; take_input(words, path)) {
      units.push_back({request.read(*path), request.options});
      if (path != "-") inputs.read.insert(*path);
      if (!request.input) request.input = path;
    } else if (const auto name = frontend::take_value(words, "--name")) {
      if (units.empty() || name->empty())
        frontend::reject_option("--name", "it needs a value, and a source before it");
      units.back().source.name = *name;
    } else if (!take_flag(words, "--explain", request.explain) &&
               !request.take_file_option(words)) {
      take_compiler_option(words, units.empty() ? request.options : units.back().options);
    }
  }
  if (units.empty()) throw UsageError("no input file; see --help");
  request.settle_outputs(!request.explain);
  write_program(request, rewrite::link(units, inputs), inputs);
}

} // namespace clcl::rewrite_tool
