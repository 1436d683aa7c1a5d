#include "clcl-rewrite/spread_command.hpp"

#include "clcl-rewrite/request.hpp"
#include "frontend/errors.hpp"
#include "rewrite/spread/spread.hpp"

namespace clcl::rewrite_tool {
namespace {

/// If `words` starts with an option of a C compiler, removes and applies it.
bool take_c_option(std::span<const std::string> &words, rewrite::spread::COptions &options) {
  for (const char *name : {"-D", "-U", "-I", "-isystem", "-iquote", "-include"}) {
    if (const auto value = frontend::take_value(words, name)) {
      options.flags.insert(options.flags.end(), {name, *value});
      return true;
    }
  }
  const std::string &word = words[0];
  if (word == "-fopenmp" || word.starts_with("-fopenmp="))
    options.openmp = true;
  else if (word.starts_with("-std=") || word.starts_with("-f") || word.starts_with("-m") ||
           word == "-pthread")
    options.flags.push_back(word);
  else if (!word.starts_with("-O") && !word.starts_with("-W") && word != "-g" && word != "-w")
    return false;
  words = words.subspan(1);
  return true;
}

} // namespace

void run_spread(std::span<const std::string> words) {
  CommonRequest request;
  rewrite::spread::COptions options;
  std::optional<std::string> input;
  while (!words.empty() && words[0] != "--")
    if (!take_input(words, input) && !request.take_file_option(words) &&
        !take_c_option(words, options))
      throw frontend::UnknownOption(words[0]);
  if (!words.empty()) options.flags.insert(options.flags.end(), words.begin() + 1, words.end());
  if (!input) throw frontend::UsageError("no input file; see --help");
  request.settle_outputs(true);

  frontend::Inputs inputs;
  std::string text = rewrite::spread::rewrite(request.read(*input), options, inputs);
  request.write({{*request.output, std::move(text)}}, *input, inputs);
}

} // namespace clcl::rewrite_tool
