#include "workload.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <sstream>

namespace clcl::bench {
namespace {

constexpr std::size_t least_runs = 3, most_runs = 25;

double checked_run(const Contest &contest, const Contender &contender) {
  if (contender.prepare) contender.prepare();
  const double time = seconds(contender.run);
  if (contender.collect) contender.collect();
  if (!contest.check()) throw std::runtime_error("wrong result from " + contender.method);
  return time;
}

/// Each contender's times, an odd number, sorted. They take turns, so that a drifting machine
/// affects all alike.
std::vector<std::vector<double>> measure(const Contest &contest) {
  for (std::size_t run = 0; run < contest.warm_ups; run++)
    for (const Contender &contender : contest.contenders) checked_run(contest, contender);

  std::vector<std::vector<double>> times(contest.contenders.size());
  double spent = 0;
  for (std::size_t run = 0;
       run < least_runs || run % 2 == 0 || (run < most_runs && spent < contest.seconds); run++) {
    spent += seconds([&] {
      for (std::size_t i = 0; i < times.size(); i++)
        times[i].push_back(checked_run(contest, contest.contenders[i]));
    });
  }
  for (std::vector<double> &own : times) std::ranges::sort(own);
  return times;
}

auto csv_field(const std::string &text) { return std::quoted(text, '"', '"'); }

} // namespace

void Referee::hold(const Contest &contest) const {
  std::printf("%s: %s\n", workload_.c_str(), contest.description.c_str());
  std::fflush(stdout);
  const auto times = measure(contest);
  const std::size_t runs = times[0].size(), middle = runs / 2;
  double baseline = INFINITY;
  for (std::size_t i = 0; i < contest.baselines; i++)
    baseline = std::min(baseline, times[i][middle]);

  const bool tiny = contest.operations > 0;
  const double scale = tiny ? 1e6 / contest.operations : 1e3;
  std::printf("  %-34s %9s %9s %9s %9s  %s\n",
              ("method (" + std::to_string(runs) + " runs)").c_str(),
              tiny ? "median us" : "median ms", "least", "most", "speed-up", "devices [note]");
  for (std::size_t i = 0; i < times.size(); i++) {
    const Contender &contender = contest.contenders[i];
    const double median = times[i][middle], speed_up = baseline / median;
    std::string note = contender.note ? contender.note({speed_up, contest.warm_ups + runs}) : "";
    if (tiny && i >= contest.baselines)
      note += (note.empty() ? "" : ", ") + fixed(scale * (median - baseline), 2) + " us added each";
    std::printf("  %-34s %9.2f %9.2f %9.2f %8.2fx  %s%s\n", contender.method.c_str(),
                scale * median, scale * times[i].front(), scale * times[i].back(), speed_up,
                contender.devices.c_str(), note.empty() ? "" : (" [" + note + "]").c_str());
    record(contest.parameter, contender, times[i], speed_up, note);
  }
  std::printf("\n");
  std::fflush(stdout);
}

void Referee::record(const std::string &parameter, const Contender &contender,
                     std::vector<double> times, double speed_up, const std::string &note) const {
  std::ranges::sort(times);
  csv_ << workload_ << ',' << csv_field(parameter) << ',' << csv_field(contender.method) << ','
       << csv_field(contender.devices) << ',' << times.size() << ',' << times[times.size() / 2]
       << ',' << times.front() << ',' << times.back() << ',' << speed_up << ',' << csv_field(note)
       << std::endl;
}

double seconds(const std::function<void()> &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double least_seconds(int tries, const std::function<void()> &work) {
  double least = INFINITY;
  for (int i = 0; i < tries; i++) least = std::min(least, seconds(work));
  return least;
}

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

} // namespace clcl::bench
