#include "commands.hpp"
#include "exec/system/spelling.hpp"
#include "exec/system/text.hpp"
#include "help.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

namespace {

std::string not_empty(const std::string &text) { return text.empty() ? "it is empty" : ""; }

/// Adds flags that each stand for a `CLCL_*` variable.
class Flags {
public:
  Flags(CLI::App &command, clcl::cli::RunOptions &options,
        const char *quiet_help = "Print no summary at exit")
      : command_(command), options_(options) {
    command.positionals_at_end();
    command.add_option("program", options.command, "The program and its arguments, after --")
        ->required();
    value("--report", "CLCL_REPORT", "FILE", "Write what each kernel did, as JSON");
    value("--trace", "CLCL_TRACE", "FILE",
          "Write a timeline: a page if FILE ends in .html, else a Chrome trace");
    constant("-q,--quiet", "CLCL_SUMMARY", "0", quiet_help);
  }

  void value(const char *flag, const char *variable, const char *type, const char *help) {
    const auto store = [&flags = options_.flags, flag, variable](const std::string &text) {
      flags[variable] = {flag, text};
    };
    command_.add_option_function<std::string>(flag, store, fmt::format("{} ({})", help, variable))
        ->type_name(type)
        ->check(not_empty);
  }

  void constant(const char *flag, const char *variable, const char *text, const char *help) {
    command_.add_flag_callback(
        flag,
        [&flags = options_.flags, flag, variable, text] {
          flags[variable] = {flag, text};
        },
        fmt::format("{} ({}={})", help, variable, text));
  }

private:
  CLI::App &command_;
  clcl::cli::RunOptions &options_;
};

/// The flags that say how the compound device works. A type such as "a|b" offers those words to a
/// shell's completion.
void add_balancing_flags(Flags &flags) {
  flags.value("--devices", "CLCL_DEVICES", "LIST",
              "Numbers, N/PARTS, cpu, gpu, accelerator or all");
  flags.value("--schedule", "CLCL_SCHEDULE", "auto|static|dynamic|guided[,CHUNK]",
              "How launches are divided among the devices");
  flags.value("--fuse", "CLCL_FUSE", "auto|always|never", "Fuse independent launches");
  flags.value("--specialize", "CLCL_SPECIALIZE", "auto|always|never",
              "Build variants of kernels for their launches");
  flags.value("--device-memory", "CLCL_DEVICE_MEMORY", "BYTES",
              "The most to allocate on each device, such as 512M");
  flags.value("--device-type", "CLCL_DEVICE_TYPE", "cpu|gpu|accelerator",
              "Pose as this type of device");
  flags.value("--identity", "CLCL_IDENTITY", "vendor|primary|clcl",
              "Pose as the fastest device's vendor, as that primary by name too, or as clcl");
  flags.constant("--verify", "CLCL_VERIFY", "1",
                 "Compare each split or specialised launch with the general kernel on one device");
}

std::string is_number_of_runs(const std::string &text) {
  // The parser would take a leading 0 for octal.
  if (const auto runs = clcl::exec::parse_number(text); runs && *runs <= 1000 && text[0] != '0')
    return "";
  return fmt::format("'{}' is not a number from 1 to 1000", text);
}

const CLI::App *add_compare(CLI::App &app, clcl::cli::RunOptions &run,
                            clcl::cli::CompareOptions &options) {
  CLI::App *compare = app.add_subcommand(
      "compare", "Run a program several times, plain and under clcl, and say whether clcl helps");
  compare->add_option("--runs", options.runs, "Warm runs of each side, after up to 3 cold ones")
      ->type_name("N")
      ->check(is_number_of_runs)
      ->capture_default_str();
  compare
      ->add_option_function<std::string>(
          "--json", [&options](const std::string &path) { options.json = path; },
          "Write the results as JSON too; - is standard output")
      ->type_name("FILE")
      ->check(not_empty);
  Flags flags(*compare, run, "Show no progress");
  add_balancing_flags(flags);
  return compare->footer(
      "Every run reads the same standard input, and has temporary caches in place of yours.\n"
      "Further runs turn off splitting, specialising and clcl's ways to transfer, to measure\n"
      "what each gains. --trace and --verify apply to one more run, which is not timed.\n"
      "\n"
      "The exit status is 1 if a run fails or verification does, whatever the times and the "
      "output.\n"
      "\n"
      "Examples:\n"
      "  clcl compare -- ./program input.dat\n"
      "  clcl compare --runs 10 --json times.json --devices gpu -- ./program < input.txt");
}

const CLI::App *add_train(CLI::App &app, clcl::cli::TrainOptions &options) {
  CLI::App *train = app.add_subcommand(
      "train", "Time workloads on these devices, and fit the models that place and fuse jobs");
  const auto add = [&](const char *flag, auto &value, const char *type, const char *help) {
    return train->add_option(flag, value, help)->type_name(type);
  };
  CLI::Option *only =
      add("--measure-only", options.measure_only, "FILE", "Write the measurements, and fit nothing")
          ->check(not_empty);
  add("--from", options.from, "FILE", "Fit to earlier measurements")
      ->check(not_empty)
      ->excludes(
          only, add("--devices", options.devices, "LIST", "Two or more; the fastest plays the GPU"),
          add("--programs", options.programs, "LIST", "Measure only these, such as atax,gemm"),
          add("--pairs", options.pairs, "N", "The most pairs of kernels to fuse")
              ->check(CLI::Range(0, 1000000).description(""))
              ->capture_default_str(),
          add("--seconds", options.seconds, "N", "Stop measuring after about this long")
              ->check(CLI::Range(1e-3, 1e6).description(""))
              ->capture_default_str());
  only->excludes(
      add("-o,--output", options.output, "FILE", "Store the model here and not in its usual place")
          ->check(not_empty),
      add("--python", options.python, "PROGRAM", "An interpreter that has scikit-learn"));
  train->add_option("--compile-part", options.compile_part)->group("");
  train->footer("Examples:\n"
                "  clcl train --seconds 120\n"
                "  clcl train --measure-only times.jsonl && clcl train --from times.jsonl");
  return train;
}

CLI::App *add_registration(CLI::App &app, const char *name, const char *help, std::string &folder) {
  CLI::App *command = app.add_subcommand(name, help);
  command->add_option("--vendors", folder, "The folder of .icd files; by default the loader's")
      ->type_name("FOLDER")
      ->check(not_empty);
  return command;
}

std::vector<std::string> flags_of(const CLI::App &command) {
  std::vector<std::string> names;
  for (const CLI::Option *option : command.get_options())
    if (!option->get_group().empty())
      for (const std::string &name : option->get_lnames()) names.push_back("--" + name);
  return names;
}

/// What is wrong with `word`, which `command` did not take.
std::string explain_word(const CLI::App &app, const CLI::App &command, const std::string &word) {
  using clcl::exec::suggestion;
  if (word.starts_with('-')) {
    const std::string flag = word.substr(0, word.find('='));
    for (const CLI::App *other : app.get_subcommands({}))
      if (other != &command && other->get_option_no_throw(flag) != nullptr)
        return fmt::format("{} is a flag of `clcl {}`", flag, other->get_name());
    return fmt::format("unknown flag {}{}", flag, suggestion(flag, flags_of(command)));
  }
  if (&command != &app) return fmt::format("unexpected argument '{}'", word);
  std::vector<std::string> names = flags_of(app);
  for (const CLI::App *other : app.get_subcommands({})) names.push_back(other->get_name());
  return fmt::format("unknown command '{}'{}", word, suggestion(word, names));
}

/// A word that was not understood comes first, since the parser's other complaints follow from it.
std::string explain_mistake(const CLI::App &app, const CLI::ParseError &error) {
  const bool chosen = !app.get_subcommands().empty() && app.remaining().empty();
  const CLI::App &command = chosen ? *app.get_subcommands().front() : app;
  const std::vector<std::string> words = command.remaining();
  return fmt::format("clcl: error: {}\nSee `clcl {}--help`.\n",
                     words.empty() ? error.what() : explain_word(app, command, words.front()),
                     chosen ? command.get_name() + ' ' : "");
}

} // namespace

int main(int argc, char **argv) try {
  CLI::App app("Runs OpenCL programs on all the devices of this machine", "clcl");
  app.formatter_fn([](const CLI::App *command, const std::string &, CLI::AppFormatMode) {
    return clcl::cli::help_text(*command);
  });
  app.require_subcommand(1);
  CLI::App *devices =
      app.add_subcommand("devices", "List the OpenCL devices, numbered as in a device list");
  devices->footer(
      "Drivers come from OCL_ICD_FILENAMES, and from the .icd files in OCL_ICD_VENDORS\n"
      "or /etc/OpenCL/vendors.");

  clcl::cli::RunOptions options;
  Flags run(
      *app.add_subcommand("run", "Run a program on one device that is really all of them")
           ->footer("Examples:\n"
                    "  clcl run -- ./program input.dat\n"
                    "  clcl run --devices gpu,0 --schedule dynamic --report r.json -- ./program"),
      options);
  add_balancing_flags(run);
  clcl::cli::CompareOptions comparing;
  const CLI::App *compare = add_compare(app, options, comparing);
  CLI::App *profile =
      app.add_subcommand("profile", "Watch a program on its own devices, unbalanced");
  profile->footer("Example:\n  clcl profile --trace run.html -- ./program");
  const Flags profile_flags(*profile, options);
  clcl::cli::TrainOptions training;
  const CLI::App *train = add_train(app, training);
  std::string vendors;
  const CLI::App *registering =
      add_registration(app, "register", "Show the compound device to every OpenCL program", vendors)
          ->footer(
              "Writes clcl.icd into /etc/OpenCL/vendors, which needs root. Programs that take\n"
              "the first platform may then get clcl.");
  const CLI::App *unregistering = add_registration(app, "unregister", "Undo register", vendors);
  // Commands that are added later would inherit the footer.
  app.footer("Start with `clcl compare -- ./program` to see whether clcl helps, and use it with\n"
             "`clcl run -- ./program`. `clcl COMMAND --help` lists a command's flags.");
  app.set_version_flag("--version", "clcl " CLCL_VERSION);
  for (CLI::App *command : app.get_subcommands({}))
    command->set_version_flag("--version", "clcl " CLCL_VERSION);

  // The program's own arguments are none of the parser's business.
  char **const separator = std::find(argv, argv + argc, std::string_view("--"));
  const bool separated = separator + 1 < argv + argc;
  std::vector<const char *> own(argv, separator);
  if (separated) own.push_back("program");
  try {
    app.parse(static_cast<int>(own.size()), own.data());
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    fmt::print(stderr, "{}", own.size() > 1 ? explain_mistake(app, error) : app.help());
    return 2;
  }
  if (registering->parsed()) return clcl::cli::register_icd(vendors);
  if (unregistering->parsed()) return clcl::cli::unregister_icd(vendors);
  if (devices->parsed()) return clcl::cli::list_devices();
  if (train->parsed()) return clcl::cli::train_models(training);

  if (separated) {
    options.command.pop_back();
    options.command.insert(options.command.end(),
                           options.command.empty() ? separator + 1 : separator, argv + argc);
  }
  if (compare->parsed()) return clcl::cli::compare_program(options, comparing);
  options.profile = profile->parsed();
  return clcl::cli::run_program(options);
} catch (const std::exception &error) {
  fmt::print(stderr, "clcl: error: {}\n", error.what());
  return 1;
}
