#include "clcl/compare/measure.hpp"

#include "clcl/commands.hpp"
#include "exec/drivers/selection.hpp"
#include "exec/output/serialization.hpp"
#include "exec/system/text.hpp"

#include <algorithm>

namespace clcl::compare {
namespace {

namespace fs = std::filesystem;

/// clcl builds variants of kernels, and builds for further devices, once a run has shown the need.
constexpr std::size_t most_settling_runs = 2;

/// Prints the number of the fastest chosen device, or of the device that it is a part of.
int print_primary() {
  std::vector<exec::DeviceInfo> members;
  for (cl_device_id id : exec::select_devices(exec::read_settings().devices, true))
    members.emplace_back(id);
  cl_device_id primary = std::ranges::max_element(members, {}, &exec::DeviceInfo::rank)->id;
  const std::span all = exec::all_devices();
  if (std::ranges::count(all, primary) == 0)
    primary = exec::device_info<cl_device_id>(primary, CL_DEVICE_PARENT_DEVICE);
  fmt::print("\n{}\n", std::ranges::find(all, primary) - all.begin());
  return 0;
}

void turn_off(Feature feature, const std::string &primary, Environment &environment) {
  switch (feature) {
  case Feature::Specializing: environment["CLCL_SPECIALIZE"] = "never"; break;
  case Feature::Splitting: environment["CLCL_DEVICES"] = primary; break;
  case Feature::Transfers:
    for (const char *variable :
         {"CLCL_IN_PLACE", "CLCL_PINNED_MEMORY", "CLCL_QUEUES", "CLCL_STAGING"})
      environment[variable] = "0";
  }
}

} // namespace

Measurement::Measurement(Request request, Runner &runner)
    : request_(std::move(request)), runner_(runner), plain_{"plain", request_.plain, true},
      clcl_{"clcl", request_.clcl}, results_{request_.command},
      outputs_(runner.scratch() / "first-output") {
  // Drivers that stayed loaded in this process would spare the runs a part of their start. Loading
  // them once also keeps the first run from being the only one to read them from the disk.
  const Environment environment = with_caches(request_.clcl, caches({"devices"}));
  if (runner_.run([&] { return enter(environment), print_primary(); }).status != 0) give_up(1);
  primary_ = last_lines(runner_.output()).back();
}

std::size_t Measurement::few_runs() const { return std::min<std::size_t>(request_.runs, 3); }

std::size_t Measurement::planned_runs(std::size_t ablations) const {
  return 2 * (few_runs() + request_.runs) + ablations * few_runs() +
         (request_.inspection.empty() ? 0 : 1);
}

fs::path Measurement::caches(const Setup &setup) const {
  return runner_.scratch() / "caches" / setup.name;
}

void Measurement::give_up(int status) const {
  const std::string errors = exec::read_file(runner_.errors()).value_or("");
  std::fputs(errors.empty() ? "clcl: error: an OpenCL driver crashed\n" : errors.c_str(), stderr);
  throw CannotStart{status};
}

Run Measurement::run_once(const Setup &setup, std::string_view phase) {
  if (progress_)
    progress_->show(double(runs_done_++) / double(runs_planned_),
                    fmt::format("{}, {}", setup.name, phase));
  const fs::path report = runner_.scratch() / "report.json", failed = runner_.scratch() / "failed";
  fs::remove(report);
  std::vector<std::string> command = request_.command;
  // The start of `clcl run` is a part of what the user would wait for.
  if (!setup.plain)
    command.insert(command.begin(), {fs::read_symlink("/proc/self/exe"), "run", "--quiet",
                                     "--report", report, "--"});
  const Environment environment = with_caches(setup.environment, caches(setup));
  const Ending ending = runner_.run([&] {
    enter(environment);
    const int status = cli::become(command);
    exec::write_file(failed, "");
    return status;
  });
  if (exists(failed)) {
    progress_.reset();
    give_up(ending.status);
  }
  results_.left_processes = results_.left_processes || ending.left_processes;
  return {ending.time, ending.status, exec::parse_report(exec::read_file(report).value_or(""))};
}

Run Measurement::run_settled(const Setup &setup, Series &settling,
                             const std::function<Run()> &run) {
  // Timings take less room than any compiled kernel.
  constexpr std::uint64_t smallest_kernel = 4096;
  for (;; --runs_done_) {
    const std::uint64_t before = cached_bytes(caches(setup));
    Run made = run();
    if (settling.runs.size() == most_settling_runs ||
        cached_bytes(caches(setup)) < before + smallest_kernel)
      return made;
    settling.runs.push_back(std::move(made));
  }
}

void Measurement::run_side(bool plain, Series Side::*phase) {
  const Setup &setup = plain ? plain_ : clcl_;
  Side &side = plain ? results_.plain : results_.clcl;
  const bool cold = phase == &Side::cold;
  const auto run = [&] {
    Run made = run_once(setup, cold ? "cold" : "warm");
    outputs_.add(runner_.output(), plain);
    if (made.status != 0 && side.last_errors.empty())
      side.last_errors = last_lines(runner_.errors());
    if (plain)
      results_.plain_uses_clcl = clcl_has_cached(caches(setup));
    else
      collect_warnings(runner_.errors(), results_.warnings);
    return made;
  };
  if (cold) remove_all(caches(setup));
  (side.*phase).runs.push_back(cold || plain ? run() : run_settled(setup, side.settling, run));
}

void Measurement::begin_ablations() {
  constexpr std::array names{"no variants", "one device", "no staging"};
  Environment environment = clcl_.environment;
  for (const Feature feature : all_features) {
    const auto has_it = [&](const Run &run) { return played_a_part(feature, run); };
    if (!results_.comparable() || std::ranges::none_of(results_.clcl.warm.runs, has_it)) continue;
    turn_off(feature, primary_, environment);
    ablated_.push_back({names[std::size_t(feature)], environment});
    results_.ablations.push_back({feature});
  }
  runs_planned_ = planned_runs(ablated_.size());
  for (const Setup &setup : ablated_) {
    // What cannot be copied is made again by the first runs.
    std::error_code ignored;
    fs::copy(caches(clcl_), caches(setup), fs::copy_options::recursive, ignored);
  }
}

void Measurement::run() {
  runs_planned_ = planned_runs(all_features.size());
  fmt::print(
      stderr,
      "clcl: the program will run several times ({} to {}), plain and under clcl in turn.\n"
      "  Whatever it changes, it changes each time. Its output is compared, and not shown.\n{}",
      planned_runs(0), runs_planned_ + (1 + all_features.size()) * most_settling_runs,
      isatty(STDIN_FILENO) != 0 ? "  It cannot read the terminal; give it input with < or |.\n"
                                : "");
  if (!request_.quiet) progress_.emplace("Comparing");

  // The sides take turns at going first, so that a machine that warms up favours neither.
  std::size_t turns = 0;
  const auto run_both = [&](Series Side::*phase) {
    const bool plain_first = turns++ % 2 == 0;
    run_side(plain_first, phase);
    run_side(!plain_first, phase);
  };
  for (std::size_t round = 0; round < few_runs(); ++round) run_both(&Side::cold);
  // The first warm runs show which features to turn off, and the ablations run between the others.
  const std::size_t first_rounds = std::max<std::size_t>(request_.runs - few_runs(), 1);
  for (std::size_t round = 0; round < first_rounds; ++round) run_both(&Side::warm);
  begin_ablations();
  for (std::size_t round = 0; round < few_runs(); ++round) {
    for (std::size_t i = 0; i < ablated_.size(); ++i) {
      Ablation &ablation = results_.ablations[i];
      ablation.warm.runs.push_back(run_settled(ablated_[i], ablation.settling,
                                               [&] { return run_once(ablated_[i], "warm"); }));
    }
    if (first_rounds + round < request_.runs) run_both(&Side::warm);
  }

  if (!request_.inspection.empty()) {
    Setup setup = clcl_;
    for (const auto &[variable, value] : request_.inspection) setup.environment[variable] = value;
    inspected_ = run_once(setup, "not timed").report;
    collect_warnings(runner_.errors(), results_.warnings);
    if (request_.inspection.contains("CLCL_VERIFY")) results_.verified = inspected_;
  }
  if (progress_) progress_->show(1, "");
  progress_.reset();
}

Results Measurement::results() const {
  Results results = results_;
  results.output = outputs_.agreement();
  return results;
}

} // namespace clcl::compare
