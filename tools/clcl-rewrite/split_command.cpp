#include "clcl-rewrite/split_command.hpp"

#include "analysis/analysis.hpp"
#include "clcl-rewrite/request.hpp"
#include "frontend/errors.hpp"
#include "metadata/json.hpp"
#include "rewrite/split.hpp"

#include <fmt/core.h>

namespace clcl::rewrite_tool {
namespace {

using frontend::UsageError;

struct Request : CommonRequest {
  std::optional<std::string> input;
  bool explain = false;
  bool preprocess_only = false;
  bool features = false;
};

Request read_request(std::span<const std::string> words, bool features) {
  Request request;
  request.features = features;
  while (!words.empty() && words[0] != "--") {
    if (!take_input(words, request.input) && !take_flag(words, "--explain", request.explain) &&
        !take_flag(words, "-E", request.preprocess_only))
      request.take_option(words);
  }
  request.take_clang_flags(words);

  if (!request.input) throw UsageError("no input file; see --help");
  if (request.preprocess_only && request.explain)
    frontend::reject_option("--explain", "-E analyses nothing");
  if (request.preprocess_only && features) frontend::reject_option("-E", "it counts nothing");
  if ((request.preprocess_only || features) && !request.output) request.output = "-";
  request.settle_outputs(!request.explain);
  return request;
}

void carry_out(const Request &request) {
  const frontend::Source input = request.read(*request.input);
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
  if (request.output == "-")
    fmt::print(stderr, "{}", explanation);
  else if (request.explain)
    outputs.push_back({"-", std::move(explanation)});
  request.write(std::move(outputs), *request.input, *source.inputs);
}

} // namespace

void run_split(std::span<const std::string> words) { carry_out(read_request(words, false)); }

void run_features(std::span<const std::string> words) { carry_out(read_request(words, true)); }

} // namespace clcl::rewrite_tool
