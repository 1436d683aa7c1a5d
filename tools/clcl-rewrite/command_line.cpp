#include "clcl-rewrite/command_line.hpp"

#include "clcl-rewrite/fuse_command.hpp"
#include "clcl-rewrite/split_command.hpp"
#include "clcl-rewrite/spread_command.hpp"
#include "frontend/errors.hpp"
#include "frontend/files.hpp"
#include "frontend/options.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>

namespace clcl::rewrite_tool {
namespace {

struct Command {
  std::string_view name;
  void (*run)(std::span<const std::string> words);
};

/// The first runs when none is named.
constexpr std::array commands{Command{"split", run_split}, Command{"features", run_features},
                              Command{"fuse", run_fuse}, Command{"spread", run_spread}};

constexpr std::string_view help =
    R"(Rewrites OpenCL C so that clcl can run one launch on several devices.

Usage: clcl-rewrite [split] IN.cl -o OUT.split.cl [OPTION...] [-- CLANG-FLAG...]
       clcl-rewrite features IN.cl [OPTION...] [-- CLANG-FLAG...]
       clcl-rewrite fuse A.cl:KERNEL B.cl:KERNEL -o OUT.cl [OPTION...] [-- CLANG-FLAG...]
       clcl-rewrite spread IN.c -o OUT.c [OPTION...] [-- CLANG-FLAG...]

Writes OUT.split.cl and, beside it, OUT.split.json. IN.cl may be - for standard input.
features prints each kernel's instruction counts as JSON instead.
fuse makes one kernel of two, and says in OUT.json how to launch it.
spread turns the loops under #pragma omp target spread in a C file into calls of clcl.

Output:
  -o FILE                 the rewritten source; - prints it and writes no JSON
  --explain               print what each kernel reads and writes, or why it cannot be split
  -E                      only preprocess
  -MD, -MF FILE           write a depfile, by default the output with the ending .d
  -MT TARGET, -MP         name the depfile's target; add an empty rule for each header
  --inputs FILE           list, as JSON, the files read and those looked for in vain
  --stdin-name NAME       what messages call standard input

Build options:
  -D NAME[=VALUE], -U NAME, -I DIR, -w, -W..., -cl-std=CLx.y, -cl-*
                          as for clBuildProgram; vendors' options are ignored
  --options STRING        a whole clBuildProgram option string
  --header NAME=FILE      read FILE for #include "NAME"
  @FILE                   read more arguments from FILE

Devices:
  -cl-ext=+NAME,-NAME     define or undefine extension and feature macros; NAME may be all
  --device-macro NAME=VALUE
                          set a macro such as __OPENCL_VERSION__; NAME alone undefines it

Only for fuse:
  --first-options STRING, --second-options STRING
                          build options for one of the files
  --split-inputs          the files are outputs of split: take their options from their JSON
  --max-local-memory BYTES, --max-constant-args N, --max-parameter-size BYTES
                          refuse a pair that passes this limit of a device

For spread, in place of build options and devices:
  -D, -U, -I, -isystem, -iquote, -include, -std=, -fopenmp, -f..., -m...
                          as for the C compiler that builds the output

  -h, --help              print this text
  --version               print the version
)";

void expand_response_files(const std::vector<std::string> &arguments, unsigned depth,
                           std::vector<std::string> &words) {
  constexpr unsigned deepest = 16;
  for (const std::string &argument : arguments) {
    if (!argument.starts_with('@')) {
      words.push_back(argument);
      continue;
    }
    if (depth == deepest) frontend::reject_option(argument, "the file includes itself");
    expand_response_files(frontend::split_words(frontend::read_source(argument.substr(1)).text),
                          depth + 1, words);
  }
}

void dispatch(std::span<const std::string> words) {
  const auto given = [&](std::string_view flag) {
    return std::ranges::find(words, flag) < std::ranges::find(words, "--");
  };
  if (given("--help") || given("-h")) {
    fmt::print("{}", help);
  } else if (given("--version")) {
    fmt::print("clcl-rewrite {} (LLVM {})\n", CLCL_VERSION, LLVM_VERSION_STRING);
  } else {
    for (const Command &command : commands)
      if (!words.empty() && words[0] == command.name) return command.run(words.subspan(1));
    commands[0].run(words);
  }
}

} // namespace

int run(const std::vector<std::string> &arguments) {
  try {
    std::vector<std::string> words;
    expand_response_files(arguments, 0, words);
    dispatch(words);
    return 0;
  } catch (const frontend::SourceError &) {
    return 1;
  } catch (const frontend::UsageError &error) {
    fmt::print(stderr, "clcl-rewrite: error: {}\n", error.what());
  } catch (const std::exception &error) {
    fmt::print(stderr, "clcl-rewrite: internal error: {}\n", error.what());
  }
  return 1;
}

} // namespace clcl::rewrite_tool
