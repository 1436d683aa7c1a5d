#include "commands.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

namespace {

/// Adds flags that each stand for a `CLCL_*` variable.
class Flags {
public:
  Flags(CLI::App &command, clcl::cli::RunOptions &options) : command_(command), options_(options) {
    command.positionals_at_end();
    command.add_option("program", options.command, "The program and its arguments, after --")
        ->required();
    value("--report", "CLCL_REPORT", "FILE", "Write what each kernel did, as JSON");
    value("--trace", "CLCL_TRACE", "FILE",
          "Write a timeline: a page if FILE ends in .html, else a Chrome trace");
    constant("-q,--quiet", "CLCL_SUMMARY", "0", "Print no summary at exit");
  }

  void value(const char *flag, const char *variable, const char *type, const char *help) {
    const auto store = [&variables = options_.variables, variable](const std::string &text) {
      variables[variable] = text;
    };
    command_.add_option_function<std::string>(flag, store, fmt::format("{} ({})", help, variable))
        ->type_name(type);
  }

  void constant(const char *flag, const char *variable, const char *text, const char *help) {
    command_.add_flag_callback(
        flag, [&variables = options_.variables, variable, text] { variables[variable] = text; },
        fmt::format("{} ({}={})", help, variable, text));
  }

private:
  CLI::App &command_;
  clcl::cli::RunOptions &options_;
};

const CLI::App *add_train(CLI::App &app, clcl::cli::TrainOptions &options) {
  CLI::App *train = app.add_subcommand(
      "train", "Time workloads on these devices, and fit the models that place and fuse jobs");
  const auto add = [&](const char *flag, auto &value, const char *type, const char *help) {
    return train->add_option(flag, value, help)->type_name(type);
  };
  const auto not_empty = [](const std::string &text) { return text.empty() ? "it is empty" : ""; };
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
  return train;
}

} // namespace

int main(int argc, char **argv) try {
  CLI::App app("Runs OpenCL programs on all the devices of this machine.", "clcl");
  app.set_version_flag("--version", "clcl " CLCL_VERSION);
  app.require_subcommand(1);
  const CLI::App *devices =
      app.add_subcommand("devices", "List the OpenCL devices, numbered as in a device list");

  clcl::cli::RunOptions options;
  Flags run(*app.add_subcommand("run", "Run a program on one device that is really all of them"),
            options);
  run.value("--devices", "CLCL_DEVICES", "LIST", "Numbers, N/PARTS, cpu, gpu, accelerator or all");
  run.value("--schedule", "CLCL_SCHEDULE", "NAME[,CHUNK]", "auto, static, dynamic or guided");
  run.value("--fuse", "CLCL_FUSE", "WHEN", "Fuse independent launches: auto, always or never");
  run.value("--device-memory", "CLCL_DEVICE_MEMORY", "BYTES",
            "The most to allocate on each device, such as 512M");
  run.value("--device-type", "CLCL_DEVICE_TYPE", "TYPE", "Pose as a cpu, a gpu or an accelerator");
  run.constant("--verify", "CLCL_VERIFY", "1", "Compare each split launch with one on one device");
  CLI::App *profile =
      app.add_subcommand("profile", "Watch a program on its own devices, unbalanced");
  const Flags profile_flags(*profile, options);
  clcl::cli::TrainOptions training;
  const CLI::App *train = add_train(app, training);

  // The program's own arguments are none of the parser's business.
  char **const separator = std::find(argv, argv + argc, std::string_view("--"));
  const bool separated = separator + 1 < argv + argc;
  std::vector<const char *> own(argv, separator);
  if (separated) own.push_back("program");
  CLI11_PARSE(app, static_cast<int>(own.size()), own.data());
  if (devices->parsed()) return clcl::cli::list_devices();
  if (train->parsed()) return clcl::cli::train_models(training);

  if (separated) {
    options.command.pop_back();
    options.command.insert(options.command.end(),
                           options.command.empty() ? separator + 1 : separator, argv + argc);
  }
  options.profile = profile->parsed();
  return clcl::cli::run_program(options);
} catch (const std::exception &error) {
  fmt::print(stderr, "clcl: error: {}\n", error.what());
  return 1;
}
