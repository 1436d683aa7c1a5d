#include "clcl-rewrite/fuse_command.hpp"

#include "clcl-rewrite/request.hpp"
#include "frontend/errors.hpp"
#include "metadata/json.hpp"
#include "rewrite/fuse/fuse.hpp"

#include <fmt/core.h>

namespace clcl::rewrite_tool {
namespace {

struct KernelName {
  std::string file;
  std::string kernel;
};

struct FuseRequest : CommonRequest {
  std::vector<KernelName> kernels;
  std::array<std::string, 2> own_options;
  bool split_inputs = false;
  metadata::DeviceLimits limits;
};

/// A file's name may have colons of its own.
KernelName read_kernel_name(const std::string &word) {
  const std::size_t colon = word.rfind(':');
  if (colon == word.npos || colon == 0 || colon + 1 == word.size())
    throw frontend::UsageError(fmt::format("'{}' is not of the form FILE:KERNEL", word));
  return {word.substr(0, colon), word.substr(colon + 1)};
}

bool take_own_options(std::span<const std::string> &words, std::string_view name,
                      std::string &options) {
  const auto value = frontend::take_value(words, name);
  if (value) options += ' ' + *value;
  return value.has_value();
}

FuseRequest read_fuse_request(std::span<const std::string> words) {
  FuseRequest request;
  while (!words.empty() && words[0] != "--") {
    if (!words[0].starts_with('-') || words[0].starts_with("-:")) {
      request.kernels.push_back(read_kernel_name(words[0]));
      words = words.subspan(1);
      continue;
    }
    const bool taken =
        take_own_options(words, "--first-options", request.own_options[0]) ||
        take_own_options(words, "--second-options", request.own_options[1]) ||
        take_flag(words, "--split-inputs", request.split_inputs) ||
        take_number(words, "--max-local-memory", request.limits.local_bytes) ||
        take_number(words, "--max-constant-args", request.limits.constant_arguments) ||
        take_number(words, "--max-parameter-size", request.limits.parameter_bytes);
    if (!taken) request.take_option(words);
  }
  request.take_clang_flags(words);
  if (request.kernels.size() != 2)
    throw frontend::UsageError(fmt::format(
        "fuse takes two kernels, each as FILE:KERNEL, not {}; see --help", request.kernels.size()));
  request.settle_outputs(true);
  return request;
}

/// Applies the options in the JSON beside `file`. Splitting has given the warnings.
void adopt_split_options(const std::string &file, frontend::Options &options,
                         frontend::Inputs &inputs) {
  const std::string path = with_ending(file, ".json");
  try {
    const metadata::Program program = metadata::from_json(frontend::read_source(path).text);
    for (const std::string &option : program.build_options) take_option_string(option, options);
  } catch (const metadata::FormatError &error) {
    throw frontend::UsageError(fmt::format("cannot use '{}': {}", path, error.what()));
  }
  options.clang_flags.emplace_back("-w");
  inputs.read.insert(path);
}

} // namespace

void run_fuse(std::span<const std::string> words) {
  const FuseRequest request = read_fuse_request(words);
  std::array<rewrite::FusionInput, 2> kernels;
  frontend::Inputs inputs;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const auto &[file, kernel] = request.kernels[i];
    const bool again = i == 1 && file == request.kernels[0].file;
    kernels[i] = {again ? kernels[0].source : request.read(file), request.options, kernel};
    frontend::Options &options = kernels[i].options;
    if (request.split_inputs) adopt_split_options(file, options, inputs);
    take_option_string(request.own_options[i], options);
    if (again && request.own_options[0] == request.own_options[1])
      options.clang_flags.emplace_back("-w");
  }
  rewrite::FusedProgram program = rewrite::fuse(kernels, request.limits, inputs);

  std::vector<Output> outputs;
  if (!is_stream(*request.output))
    outputs.push_back({with_ending(*request.output, ".json"), metadata::to_json(program.metadata)});
  outputs.push_back({*request.output, std::move(program.source)});
  request.write(std::move(outputs), request.kernels[0].file, inputs);
}

} // namespace clcl::rewrite_tool
