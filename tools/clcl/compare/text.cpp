// The results of a comparison, for a person to read.
#include "exec/system/text.hpp"
#include "clcl/compare/results.hpp"
#include "exec/output/summary.hpp"
#include "exec/output/wording.hpp"

#include <cstring>
#include <fmt/core.h>

namespace clcl::compare {
namespace {

using exec::counted;
using exec::printable;
using exec::time_text;

constexpr std::size_t most_obstacles = 8, widest_name = 40;

/// Such as "1.90x faster", whether or not the difference is beyond the spread.
std::string factor_text(const Series &plain, const Series &clcl) {
  const double ratio = double(plain.median()) / double(clcl.median());
  return fmt::format("{:.2f}x {}", ratio < 1 ? 1 / ratio : ratio, ratio < 1 ? "slower" : "faster");
}

std::string outcome_text(const Series &plain, const Series &clcl) {
  switch (judge(plain, clcl)) {
  case Outcome::Same: return "no difference beyond the spread";
  case Outcome::Unknown: return factor_text(plain, clcl) + " (one run, so no spread)";
  default: return factor_text(plain, clcl);
  }
}

std::string series_text(const Series &series) {
  if (series.runs.size() == 1) return time_text(series.median());
  return fmt::format("{} ({} to {})", time_text(series.median()), time_text(series.least()),
                     time_text(series.most()));
}

std::string times_section(const Results &results) {
  std::vector<exec::TableRow> rows{{{"", "plain", "under clcl", ""}}};
  for (const auto &[name, series] : {std::pair{"cold", &Side::cold}, {"warm", &Side::warm}}) {
    const Series &plain = results.plain.*series, &clcl = results.clcl.*series;
    rows.push_back(
        {{fmt::format("{}, {}", name, counted(clcl.runs.size(), "run", "runs")), series_text(plain),
          series_text(clcl), results.comparable() ? outcome_text(plain, clcl) : ""}});
  }
  std::string text = "Time of the whole process: median (fastest to slowest)\n" + aligned(rows) +
                     "  A cold run starts with empty caches of compiled kernels, on both sides.\n";
  std::vector<std::string> settling;
  settling.reserve(results.clcl.settling.runs.size());
  for (const Run &run : results.clcl.settling.runs) settling.push_back(time_text(run.time));
  if (!settling.empty())
    text += fmt::format("  Between cold and warm, clcl went on compiling for {}: {}.\n",
                        counted(settling.size(), "run", "runs"), exec::join(settling, " and "));
  return text;
}

std::string statuses_text(const Side &side) {
  std::vector<std::string> texts;
  for (const int status : side.statuses())
    texts.push_back(status >= 0
                        ? std::to_string(status)
                        : fmt::format("killed by signal {} ({})", -status, strsignal(-status)));
  return exec::join(texts, " or ");
}

std::string status_section(const Results &results) {
  std::string text = results.comparable()
                         ? fmt::format("Exit status: {}, {}\n",
                                       results.same_status() ? "the same" : "varies on both sides",
                                       statuses_text(results.plain))
                         : fmt::format("Exit status: DIFFERS\n  plain: {}\n  clcl:  {}\n",
                                       statuses_text(results.plain), statuses_text(results.clcl));
  for (const auto &[name, side] :
       {std::pair{"plain", &results.plain}, {"under clcl", &results.clcl}}) {
    if (side->last_errors.empty()) continue;
    text += fmt::format("  The end of its standard error, {}:\n", name);
    for (const std::string &line : side->last_errors) text += "    " + line + '\n';
    if (results.plain.last_errors == results.clcl.last_errors) break;
  }
  return text;
}

std::string output_section(const Agreement &output) {
  if (output.identical())
    return fmt::format("Standard output: the same, {}\n",
                       output.bytes == 0 ? "empty" : exec::bytes_text(output.bytes));
  const std::string varying = counted(output.varying_lines, "line", "lines");
  if (output.differing_lines == 0)
    return fmt::format("Standard output: the plain program's own varies from run to run, in {}; "
                       "any other lines agree\n",
                       varying);
  std::string text = fmt::format("Standard output: DIFFERS in {}{}\n",
                                 counted(output.differing_lines, "line", "lines"),
                                 output.same_lines ? ", but only by their order" : "");
  for (const auto &[line, plain, clcl] : output.examples)
    text += fmt::format("  line {}\n    plain: {}\n    clcl:  {}\n", line, plain, clcl);
  if (output.varying_lines != 0)
    text += fmt::format(
        "  Not counted: {} in which the plain program's own varies from run to run\n", varying);
  return text;
}

std::string verification_section(const Results &results) {
  if (!results.verified) return {};
  const exec::KernelRecord all = results.verified->all_kernels();
  if (all.verified_launches == 0) return "Verification: no launch was split or specialised\n";
  const std::string launches = counted(all.verified_launches, "launch", "launches");
  return all.mismatches == 0
             ? fmt::format("Verification: {} agreed with a run on one device\n", launches)
             : fmt::format("Verification: FAILED in {} of {}\n", all.mismatches, launches);
}

/// The time that is left of a run, if kernels, transfers and builds did not overlap.
exec::Time time_elsewhere(const Run &run) {
  const exec::Recording &report = run.report;
  return run.time - report.all_kernels().timed - report.transfer_time - report.build_time;
}

std::string breakdown_section(const Results &results) {
  std::vector<exec::TableRow> rows{
      {{""}}, {{"kernels"}}, {{"transfers"}}, {{"builds"}}, {{"all else"}}};
  const Run &cold = results.clcl.cold.typical(), &warm = results.clcl.warm.typical();
  for (const auto &[name, run] : {std::pair{"cold", &cold}, {"warm", &warm}}) {
    rows[0].cells.emplace_back(name);
    rows[1].cells.push_back(kernel_time_text(run->report));
    rows[2].cells.push_back(transfer_time_text(run->report));
    rows[3].cells.push_back(time_text(run->report.build_time));
    const exec::Time rest = time_elsewhere(*run);
    rows[4].cells.push_back(rest > 0 ? fmt::format("~{}", time_text(rest)) : "-");
  }
  const exec::KernelRecord all = warm.report.all_kernels();
  rows[0].cells.emplace_back();
  rows[1].cells.push_back(counted(all.launches, "launch", "launches"));
  rows[2].cells.push_back(exec::bytes_text(warm.report.bytes_moved));
  rows[3].cells.emplace_back("some may run beside the kernels");
  rows[4].cells.emplace_back("the program's own code, and starting the drivers");
  return "\nWhere the time went under clcl (~ marks an estimate)\n" + aligned(rows) +
         untimed_note(warm.report.untimed_bytes != 0 ? warm.report : cold.report);
}

std::string gain_text(const Gain &gain) {
  if (gain.outcome == Outcome::Same) return "no difference beyond the spread";
  return fmt::format("{} {}{}", gain.saved < 0 ? "cost" : "saved", time_text(std::abs(gain.saved)),
                     gain.outcome == Outcome::Unknown ? " in one run" : "");
}

std::string feature_text(const Results &results, Feature feature) {
  const exec::KernelRecord all = results.report().all_kernels();
  const auto share = [&](std::uint64_t count, const char *what) {
    return fmt::format("{} of {} {}", count, counted(all.launches, "launch", "launches"), what);
  };
  const std::string use = feature == Feature::Splitting ? share(all.split_launches, "split")
                          : feature == Feature::Specializing
                              ? share(all.specialized_launches, "specialised")
                              : exec::bytes_text(results.report().bytes_moved) + " moved";
  if (const auto gain = results.gain(feature)) return fmt::format("{} ({})", gain_text(*gain), use);
  if (played_a_part(feature, results.clcl.warm.typical()))
    return fmt::format("not measured ({})", use);
  return fmt::format("{} ({})", feature == Feature::Transfers ? "too brief to measure" : "not used",
                     use);
}

std::string gains_section(const Results &results) {
  std::vector<exec::TableRow> rows{
      {{"splitting", feature_text(results, Feature::Splitting)}},
      {{"transfers", feature_text(results, Feature::Transfers)}},
      {{"specialising", feature_text(results, Feature::Specializing)}}};
  rows.push_back({{"the rest", gain_text(results.remaining_gain()) +
                                   " (clcl's overhead, its cache and its choice of device)"}});
  return "\nWhat was gained when warm, measured by runs without it\n" + aligned(rows);
}

std::string obstacles_section(const Results &results) {
  const exec::Recording &report = results.report();
  std::string text = refusal_lines(report);
  for (const std::string &warning : results.warnings) text += "  warning: " + warning + '\n';
  const std::vector<const exec::KernelRecord *> kernels = results.unsplit_kernels();
  for (std::size_t i = 0; i < std::min(kernels.size(), most_obstacles); ++i) {
    const exec::KernelRecord &kernel = *kernels[i];
    text += fmt::format("  kernel {}, {}{}: {} of {} on one device\n    {}\n",
                        printable(kernel.name, widest_name),
                        kernel.timed_launches < kernel.launches ? "~" : "",
                        time_text(kernel.estimated_time()), kernel.launches - kernel.split_launches,
                        counted(kernel.launches, "launch", "launches"), printable(kernel.reason));
  }
  if (kernels.size() > most_obstacles)
    text += fmt::format("  and {}; --json lists all\n",
                        counted(kernels.size() - most_obstacles, "more kernel", "more kernels"));
  return text.empty() ? text : "\nWhat stood in the way\n" + text;
}

/// Why clcl could gain little or nothing, if its report shows that.
std::string limit_text(const Results &results) {
  const Run &run = results.clcl.warm.typical();
  if (run.report.devices.empty())
    return "clcl saw no kernel and no context: the program does not use OpenCL, took no device,\n"
           "  or ended without running its exit handlers.";
  if (run.report.all_kernels().launches == 0) return "The program launched no kernel.";
  const exec::Time within_reach = run.report.all_kernels().timed + run.report.transfer_time;
  if (within_reach > run.time / 5 || run.report.untimed_bytes > run.report.bytes_moved / 2 ||
      judge(results.plain.warm, results.clcl.warm) == Outcome::Faster)
    return {};
  return fmt::format(
      "Kernels and transfers take about {:.0f}% of a warm run, so there is little to gain.",
      100 * double(within_reach) / double(run.time));
}

std::string verdict_section(const Results &results) {
  const Side &plain = results.plain, &clcl = results.clcl;
  std::vector<std::string> lines;
  const std::string warm = outcome_text(plain.warm, clcl.warm),
                    cold = outcome_text(plain.cold, clcl.cold);
  if (!results.comparable())
    lines.emplace_back("none, since the program does not end in the same way on both sides.");
  else if (results.plain_uses_clcl)
    lines.emplace_back("none, since the program uses clcl by itself, in the plain runs too.");
  else if (warm == cold)
    lines.push_back(fmt::format("under clcl, {}, warm or cold.", warm));
  else
    lines.push_back(fmt::format("under clcl, {} when warm; {} when cold.", warm, cold));
  if (results.comparable() && judge(plain.warm, clcl.warm) == Outcome::Same &&
      std::abs(plain.warm.median() - clcl.warm.median()) > plain.warm.median() / 10)
    lines.emplace_back(
        "The warm times vary widely; an idle machine or more --runs may tell them apart.");
  if (results.comparable() && plain.statuses() != std::set{0})
    lines.emplace_back(
        "The program fails without clcl too, so these may not be the times of its work.");
  if (results.output.differing_lines != 0)
    lines.emplace_back("The output differs: check that those lines hold no results.");
  if (results.verified && results.verified->all_kernels().mismatches != 0)
    lines.emplace_back("Verification failed: do not rely on this program's results under clcl.");
  if (!plain.statuses().contains(0) && clcl.statuses() == std::set{0})
    lines.emplace_back(
        "If it loads a split source, which needs clcl, compare it with the original.");
  if (results.left_processes)
    lines.emplace_back("The program left processes running, whose time is not counted.");
  if (std::string limit = limit_text(results); !limit.empty()) lines.push_back(std::move(limit));
  return "\nVerdict: " + exec::join(lines, "\n  ") + '\n';
}

} // namespace

std::string results_text(const Results &results) {
  const exec::Recording &report = results.report();
  std::string text = fmt::format("Program: {}\n", printable(exec::join(results.command, " "), 200));
  for (std::size_t i = 0; i < report.devices.size(); ++i)
    text +=
        fmt::format("  dev {}: {}\n", report.device_number(i), printable(report.devices[i].name));
  text += '\n' + times_section(results) + '\n' + status_section(results) +
          output_section(results.output) + verification_section(results);
  if (!report.devices.empty()) text += breakdown_section(results);
  if (report.all_kernels().launches != 0 && results.has_verdict()) text += gains_section(results);
  return text + obstacles_section(results) + verdict_section(results);
}

} // namespace clcl::compare
