#include "help.hpp"

#include "exec/system/text.hpp"

#include <fmt/core.h>

namespace clcl::cli {
namespace {

std::string help_entry(const std::string &term, const std::string &description) {
  constexpr std::size_t term_width = 22;
  if (term.size() <= term_width)
    return fmt::format("  {:<{}}  {}\n", term, term_width, description);
  return fmt::format("  {}\n{}", term, help_entry("", description));
}

std::string option_entry(const CLI::Option &option) {
  std::vector<std::string> names;
  for (const std::string &name : option.get_snames()) names.push_back('-' + name);
  for (const std::string &name : option.get_lnames()) names.push_back("--" + name);
  const bool takes_value = option.get_items_expected_max() != 0;
  const std::string usual = takes_value ? option.get_default_str() : "";
  return help_entry(exec::join(names, ", ") + (takes_value ? ' ' + option.get_type_name() : ""),
                    option.get_description() + (usual.empty() ? "" : "; " + usual + " by default"));
}

} // namespace

std::string help_text(const CLI::App &command) {
  std::string commands, options, operands;
  for (const CLI::App *other : command.get_subcommands({}))
    commands += help_entry(other->get_name(), other->get_description());
  for (const CLI::Option *option : command.get_options()) {
    if (option->get_positional())
      operands = " -- PROGRAM [ARG...]";
    else if (!option->get_group().empty())
      options += option_entry(*option);
  }
  const std::string footer = command.get_footer();
  return fmt::format("{}.\n\nUsage: clcl {} [OPTION...]{}\n{}\nOptions:\n{}{}",
                     command.get_description(), commands.empty() ? command.get_name() : "COMMAND",
                     operands, commands.empty() ? "" : "\nSubcommands:\n" + commands, options,
                     footer.empty() ? "" : '\n' + footer + '\n');
}

} // namespace clcl::cli
