// `clcl compare`: checks what it is asked, has it measured, and writes the results.
#include "clcl/compare/measure.hpp"
#include "commands.hpp"
#include "exec/output/destination.hpp"
#include "exec/output/serialization.hpp"
#include "exec/system/text.hpp"

namespace clcl::cli {
namespace {

using namespace compare;

/// Throws unless all of the files that have a path can be written, each by itself.
void check_destinations(std::initializer_list<std::filesystem::path> paths) {
  std::vector<exec::Destination> checked;
  for (const std::filesystem::path &path : paths) {
    if (path.empty()) continue;
    const exec::Destination destination(path);
    destination.check();
    for (const exec::Destination &other : checked)
      if (destination.same_file(other))
        throw std::runtime_error(fmt::format("two outputs cannot both go to {}", path.c_str()));
    checked.push_back(destination);
  }
}

int compare_with(Runner &runner, const RunOptions &run, const CompareOptions &options) {
  hide_clcl(runner.scratch() / "vendors");
  Request request{run.command, options.runs, current_environment()};
  const exec::Settings settings = apply_options(run);
  request.clcl = current_environment();
  request.quiet = !settings.summary;
  const std::filesystem::path json = options.json.empty()  ? ""
                                     : options.json == "-" ? "/dev/stdout"
                                                           : absolute(options.json);
  check_destinations({json, settings.report, settings.trace});

  for (Environment *environment : {&request.plain, &request.clcl})
    for (const char *variable : {"CLCL_REPORT", "CLCL_TRACE", "CLCL_VERIFY"})
      environment->erase(variable);
  // Its ending decides its format.
  const auto trace = runner.scratch() / ("trace" + settings.trace.extension().string());
  if (!settings.trace.empty()) request.inspection["CLCL_TRACE"] = trace;
  if (settings.verify) request.inspection["CLCL_VERIFY"] = "1";

  std::optional<Measurement> measurement(std::in_place, std::move(request), runner);
  // A document on standard output is left alone there.
  const bool taken =
      std::ranges::count(std::array{json, settings.report, settings.trace}, "/dev/stdout") != 0;
  std::FILE *const page = taken ? stderr : stdout;
  try {
    measurement->run();
  } catch (const Interrupted &) {
    const Results partial = measurement->results();
    measurement.reset();
    const bool enough = !partial.plain.warm.runs.empty() && !partial.clcl.warm.runs.empty();
    std::fprintf(stderr, "clcl: interrupted; no file is written%s\n",
                 enough ? ", and these results are of the runs so far" : "");
    if (enough) std::fputs(results_text(partial).c_str(), page);
    std::fflush(page);
    throw;
  }

  const Results results = measurement->results();
  const bool printed =
      std::fputs(results_text(results).c_str(), page) >= 0 && std::fflush(page) == 0;
  const int error = errno;
  if (!json.empty()) exec::Destination(json).write(results_json(results));
  if (!settings.report.empty())
    exec::Destination(settings.report)
        .write(report_json(measurement->inspected().value_or(results.report())));
  if (!settings.trace.empty())
    exec::Destination(settings.trace).write(exec::read_file(trace).value_or(""));
  if (!printed) throw std::system_error(error, std::generic_category(), "cannot print the results");
  return results.succeeded() ? 0 : 1;
}

} // namespace

int compare_program(const RunOptions &run, const CompareOptions &options) try {
  Runner runner;
  return compare_with(runner, run, options);
} catch (const CannotStart &failure) {
  return failure.status;
} catch (const Interrupted &interruption) {
  // A shell stops a script only if the command has died of the signal.
  std::raise(interruption.signal);
  return 128 + interruption.signal;
}

} // namespace clcl::cli
