#include "clcl-rewrite/help.hpp"

#include "frontend/options.hpp"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

namespace clcl::rewrite_tool {
namespace {

constexpr std::string_view overview =
    R"(Rewrites OpenCL C so that clcl can run one launch on several devices.

Usage: clcl-rewrite [split] IN.cl -o OUT.split.cl [OPTION...] [-- CLANG-FLAG...]
       clcl-rewrite COMMAND ...

Commands, each with its own --help:
  split                   make kernels divisible, and describe them in OUT.split.json; the default
  features                print each kernel's instruction counts as JSON
  link                    the same as split, for several sources that are compiled separately
  fuse                    make one kernel of two
  spread                  turn C loops under #pragma omp target spread into calls of clcl
)";

constexpr std::string_view split_usage =
    R"(Rewrites OpenCL C kernels so that a launch can be divided among devices.

Usage: clcl-rewrite [split] IN.cl -o OUT.split.cl [OPTION...] [-- CLANG-FLAG...]

Writes OUT.split.cl and, beside it, OUT.split.json, which describes it to the runtime. The source
ends with a comment that holds the same, so an OpenCL program can pass it to the compound device
in place of IN.cl.
)";

constexpr std::string_view split_options = R"(
Splitting:
  -o FILE                 the rewritten source; - prints it and writes no JSON
  --explain               print what each kernel reads and writes, or why it cannot be split
  -E                      only preprocess
  --computed-includes     only list the files that #include directives name through macros
)";

constexpr std::string_view features_usage =
    R"(Counts the instructions of each OpenCL C kernel by kind, and prints them as JSON.

Usage: clcl-rewrite features IN.cl [OPTION...] [-- CLANG-FLAG...]
)";

constexpr std::string_view features_options = R"(
Counting:
  -o FILE                 write the counts to FILE instead
  --explain               also print what each kernel reads and writes
)";

constexpr std::string_view link_usage =
    R"(Joins OpenCL C sources that are compiled separately, and rewrites them as split does.

Usage: clcl-rewrite link -o OUT.split.cl [OPTION...] IN.cl [OPTION...] IN.cl [OPTION...] ...

Build options before the first source apply to all, and those after a source to that one.
)";

constexpr std::string_view link_options = R"(
Linking:
  -o FILE                 the rewritten source; - prints it and writes no JSON
  --explain               print what each kernel reads and writes, or why it cannot be split
  --name NAME             treat the preceding source as if its path were NAME
)";

constexpr std::string_view fuse_usage =
    R"(Makes one OpenCL C kernel whose work-groups run two independent launches.

Usage: clcl-rewrite fuse A.cl:KERNEL B.cl:KERNEL -o OUT.cl [OPTION...] [-- CLANG-FLAG...]

Writes OUT.cl and, beside it, OUT.json, which says how to launch it.
)";

constexpr std::string_view fuse_options = R"(
Fusing:
  -o FILE                 the fused source; - prints it and writes no JSON
  --first-options STRING, --second-options STRING
                          build options for one of the files
  --split-inputs          the files are outputs of split: take their options from their JSON
  --max-local-memory BYTES, --max-constant-args N, --max-parameter-size BYTES
                          refuse a pair that passes this limit of a device
)";

constexpr std::string_view spread_usage =
    R"(Turns the loops under #pragma omp target spread in a C file into kernels and calls of clcl.

Usage: clcl-rewrite spread IN.c -o OUT.c [OPTION...] [-- CLANG-FLAG...]

Compile OUT.c in place of IN.c, with the flags from: pkg-config --cflags --libs clcl
)";

constexpr std::string_view spread_options = R"(
Spreading:
  -o FILE                 the rewritten source; - prints it
  -D, -U, -I, -isystem, -iquote, -include, -std=, -fopenmp, -f..., -m...
                          as for the C compiler that builds the output
)";

constexpr std::string_view kernel_options = R"(
Build options:
  -D NAME[=VALUE], -U NAME, -I DIR, -w, -W..., -cl-std=CLx.y, -cl-*
                          as for clBuildProgram; vendors' options are ignored
  --options STRING        a whole clBuildProgram option string
  --header NAME=FILE      read FILE for #include "NAME"

Devices:
  -cl-ext=+NAME,-NAME     define or undefine extension and feature macros; NAME may be all
  --device-macro NAME=VALUE
                          set a macro such as __OPENCL_VERSION__; NAME alone undefines it
)";

constexpr std::string_view general_options = R"(
Files:
  -, --stdin-name NAME    read the source from standard input; what messages call it
  -MD, -MF FILE           write a depfile, by default the output with the ending .d
  -MT TARGET, -MP         name the depfile's target; add an empty rule for each header
  --inputs FILE           list, as JSON, the files read and those looked for in vain
  @FILE                   read more arguments from FILE

General:
  --time-limit SECONDS    give up after this much CPU time; 9 by default, 0 for never
  --wall-limit SECONDS    give up after this long; by default 20 more than the time limit
  --memory-limit MIB      give up at this much memory; 3072 by default, 0 for never
  --limit-file FILE       create FILE if a limit, not a mistake, ends the run
  -h, --help              print this text
  --version               print the version
)";

struct Page {
  std::string_view command;
  std::string_view usage;
  std::array<std::string_view, 3> options;
};

constexpr std::array pages{
    Page{"split", split_usage, {split_options, kernel_options, general_options}},
    Page{"features", features_usage, {features_options, kernel_options, general_options}},
    Page{"link", link_usage, {link_options, kernel_options, general_options}},
    Page{"fuse", fuse_usage, {fuse_options, kernel_options, general_options}},
    Page{"spread", spread_usage, {spread_options, general_options}}};

/// Without a command, that of the default.
const Page &page_of(std::string_view command) {
  const auto *found = std::ranges::find(pages, command, &Page::command);
  return found != pages.end() ? *found : pages[0];
}

std::vector<std::string_view> options_on(const Page &page) {
  std::vector<std::string_view> names;
  for (const std::string_view section : page.options) {
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(section, words, " \n,=");
    for (const std::string_view word : words)
      if (word.size() > 1 && word[0] == '-' && llvm::isAlpha(word.back())) names.push_back(word);
    if (section == kernel_options) llvm::append_range(names, frontend::long_build_options());
  }
  return names;
}

bool is_listed(std::string_view command, std::string_view option) {
  return llvm::is_contained(options_on(page_of(command)), option.substr(0, option.find('=')));
}

} // namespace

std::string help_for(std::string_view command) {
  const Page &page = page_of(command);
  std::string text(command.empty() ? overview : page.usage);
  for (const std::string_view section : page.options) text += section;
  return text;
}

std::string advise_on_option(std::string_view command, std::string_view option) {
  if (is_listed(command, option)) return " in this form or place; see --help";
  for (const Page &page : pages)
    if (is_listed(page.command, option))
      return fmt::format(" to '{}', but to '{}'", page_of(command).command, page.command);
  return advise(option.substr(0, option.find('=')), options_on(page_of(command)));
}

std::string advise(std::string_view word, std::span<const std::string_view> names) {
  std::string advice = "; see --help";
  // Two swapped letters are two edits, but so few make any short word into another.
  std::size_t allowed = word.size() < 4 ? 0 : std::max<std::size_t>(2, word.size() / 4);
  for (const std::string_view name : names) {
    const bool shortened = word.size() >= 5 && name.starts_with(word);
    const std::size_t edits = shortened ? 1 : llvm::StringRef(word).edit_distance_insensitive(name);
    if (edits > allowed || name.size() < 3) continue;
    advice = fmt::format("; did you mean '{}'?", name);
    allowed = edits;
  }
  return advice;
}

} // namespace clcl::rewrite_tool
