#include "commands.hpp"
#include "exec/jobs/models.hpp"
#include "exec/system/text.hpp"
#include "train/campaign.hpp"
#include "train/fit.hpp"

#include <fmt/core.h>

namespace clcl::cli {
namespace {

namespace fs = std::filesystem;

constexpr unsigned most_compilers = 12;

exec::Settings training_settings(const TrainOptions &options) {
  exec::Settings settings = exec::read_settings();
  if (!options.devices.empty()) settings.devices = options.devices;
  return settings;
}

std::vector<std::vector<std::string>> compiler_commands(const TrainOptions &options,
                                                        double seconds) {
  std::vector<std::vector<std::string>> commands(std::min(exec::host_cores(), most_compilers));
  for (std::size_t part = 0; part < commands.size(); ++part)
    commands[part] = {fs::read_symlink("/proc/self/exe"),
                      "train",
                      "--devices",
                      options.devices,
                      "--programs",
                      options.programs,
                      fmt::format("--pairs={}", options.pairs),
                      fmt::format("--seconds={}", std::max(seconds, 0.01)),
                      "--compile-part",
                      std::to_string(part),
                      std::to_string(commands.size())};
  return commands;
}

train::Measurements measure(const TrainOptions &options, const fs::path &file) {
  const train::Allowance whole(options.seconds);
  const auto share_of_rest = [&](double share) {
    return std::max(share * (1 - whole.spent()) * options.seconds, 0.0);
  };
  const train::Campaign campaign(exec::split(options.programs, ','), options.pairs);
  train::Workbench bench(training_settings(options));
  const exec::DeviceInfo &gpu = bench.gpu().info();
  train::Journal journal(file, {bench.cpu().info().name, gpu.name, gpu.memory});
  const auto status = [&](const std::string &text) {
    fmt::print(stderr, "{:.0f} s: {}\n", whole.elapsed(), text);
  };

  status(fmt::format("the CPU is {} and the GPU is {}; compiling {} kernels and {} pairs",
                     bench.cpu().label(), bench.gpu().label(), campaign.workloads.size(),
                     campaign.pairs.size()));
  train::compile_in_processes(compiler_commands(options, share_of_rest(0.25)));
  status("compiled");
  measure_affinity(bench, campaign, train::Allowance(share_of_rest(0.6)), journal);
  status(fmt::format("timed {} jobs", journal.measurements().jobs.size()));
  if (journal.measurements().jobs.empty())
    throw std::runtime_error(whole.over() ? "nothing could be measured in time; raise --seconds"
                                          : "nothing could be measured");
  measure_fusion(bench, campaign, train::Allowance(share_of_rest(1)), journal);
  status(fmt::format("timed {} pairs; the measurements are in {}",
                     journal.measurements().pairs.size(), file.c_str()));
  return journal.measurements();
}

fs::path model_destination(const TrainOptions &options) {
  fs::path path = options.output;
  if (path.empty()) {
    path = exec::model_path(exec::read_settings());
    if (path.empty()) throw std::runtime_error("there is no home folder; name a file with -o");
    create_directories(path.parent_path());
  }
  std::error_code ignored;
  if (is_directory(path, ignored) || equivalent(path, options.from, ignored))
    throw std::runtime_error(
        fmt::format("cannot write {}: it is {}", path.c_str(),
                    is_directory(path, ignored) ? "a folder" : "the file of measurements"));
  return path;
}

} // namespace

int train_models(const TrainOptions &options) {
  if (const auto [part, parts] = options.compile_part; parts != 0) {
    const train::Allowance time(options.seconds);
    exec::Settings settings = training_settings(options);
    settings.staging = false;
    settings.report = settings.trace = "";
    train::Workbench bench(settings);
    compile_part(bench, {exec::split(options.programs, ','), options.pairs}, part, parts, time);
    return 0;
  }
  if (!options.measure_only.empty()) {
    measure(options, options.measure_only);
    return 0;
  }

  const fs::path script = find_installed("clcl/fit.py", CLCL_BIN_TO_DATA, "../share");
  const fs::path model = model_destination(options);
  const fs::path file = fs::path(model).replace_extension(".measurements.jsonl");
  const train::Measurements measurements =
      options.from.empty() ? measure(options, file) : train::read_measurements(options.from);
  try {
    const train::Fit fit = train::fit(measurements, script, options.python);
    exec::write_file(model, fit.model);
    fmt::print("{}The model is in {}\n", fit.report, model.c_str());
  } catch (const std::exception &error) {
    if (!options.from.empty()) throw;
    throw std::runtime_error(fmt::format("{}\nThe measurements are safe; go on with --from '{}'",
                                         error.what(), file.c_str()));
  }
  return 0;
}

} // namespace clcl::cli
