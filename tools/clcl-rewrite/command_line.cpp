#include "clcl-rewrite/command_line.hpp"

#include "clcl-rewrite/fuse_command.hpp"
#include "clcl-rewrite/guard.hpp"
#include "clcl-rewrite/help.hpp"
#include "clcl-rewrite/request.hpp"
#include "clcl-rewrite/split_command.hpp"
#include "clcl-rewrite/spread_command.hpp"
#include "frontend/errors.hpp"
#include "frontend/limits.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>

namespace clcl::rewrite_tool {
namespace {

using Words = std::span<const std::string>;

struct Command {
  std::string_view name;
  void (*run)(Words words);
};

/// The first runs when none is named.
constexpr std::array commands{
    Command{"", run_split},    Command{"split", run_split}, Command{"features", run_features},
    Command{"fuse", run_fuse}, Command{"link", run_link},   Command{"spread", run_spread}};

/// Replaces each `@FILE` by the words in it.
class ResponseFiles {
public:
  void expand(Words arguments, std::vector<std::string> &words) {
    for (const std::string &argument : arguments) {
      if (argument.starts_with('@'))
        expand(frontend::split_words(read(argument)), words);
      else
        words.push_back(argument);
    }
  }

private:
  std::string read(const std::string &argument) {
    constexpr unsigned most_files = 256;
    constexpr std::size_t most_bytes = std::size_t{4} << 20;
    std::string text = frontend::read_source(argument.substr(1)).text;
    bytes_ += text.size();
    if (++files_ > most_files || bytes_ > most_bytes)
      frontend::reject_option(argument,
                              fmt::format("the file includes itself, or is past the rewriter's "
                                          "limit of {} files and {} bytes of arguments",
                                          most_files, most_bytes));
    return text;
  }

  unsigned files_ = 0;
  std::size_t bytes_ = 0;
};

/// Removes the command's name, if there is one.
const Command &take_command(Words &words) {
  if (words.empty() || words[0].empty()) return commands[0];
  const std::string &word = words[0];
  std::vector<std::string_view> names;
  for (const Command &command : commands) {
    names.push_back(command.name);
    if (word != command.name) continue;
    words = words.subspan(1);
    return command;
  }
  std::error_code ignored;
  if (word.find_first_of("-./") == word.npos && !std::filesystem::exists(word, ignored))
    throw frontend::UsageError(
        fmt::format("'{}' is neither a command nor a file{}", word, advise(word, names)));
  return commands[0];
}

/// Handles the options that every command has, and runs the command with the rest.
void dispatch(const Command &command, Words words) {
  ResourceLimits limits;
  std::vector<std::string> rest;
  while (!words.empty() && words[0] != "--") {
    const std::string &word = words[0];
    if (word == "--help" || word == "-h") return fmt::print("{}", help_for(command.name));
    if (word == "--version")
      return fmt::print("clcl-rewrite {} (LLVM {})\n", CLCL_VERSION, LLVM_VERSION_STRING);
    // These would pass for `-o` with a value.
    if (word == "-options" || word == "-out" || word == "-output")
      throw frontend::UnknownOption(word);
    if (take_number(words, "--time-limit", limits.cpu_seconds) ||
        take_number(words, "--memory-limit", limits.memory_mebibytes))
      continue;
    if (std::uint64_t seconds = 0; take_number(words, "--wall-limit", seconds)) {
      limits.wall_seconds = seconds;
      continue;
    }
    if (auto path = frontend::take_value(words, "--limit-file")) {
      frontend::set_limit_file(*std::move(path));
      continue;
    }
    rest.push_back(word);
    words = words.subspan(1);
  }
  rest.insert(rest.end(), words.begin(), words.end());
  run_guarded(limits, [&] { command.run(rest); });
}

} // namespace

int run(const std::vector<std::string> &arguments) {
  const Command *command = commands.data();
  try {
    std::vector<std::string> expanded;
    ResponseFiles().expand(arguments, expanded);
    Words words = expanded;
    command = &take_command(words);
    dispatch(*command, words);
    return 0;
  } catch (const frontend::SourceError &) {
    return 1;
  } catch (const frontend::UnknownOption &error) {
    fmt::print(stderr, "clcl-rewrite: error: {}{}\n", error.what(),
               advise_on_option(command->name, error.word));
  } catch (const frontend::UsageError &error) {
    fmt::print(stderr, "clcl-rewrite: error: {}\n", error.what());
  } catch (const std::exception &error) {
    fmt::print(stderr, "clcl-rewrite: internal error: {}\n", error.what());
  }
  return 1;
}

} // namespace clcl::rewrite_tool
