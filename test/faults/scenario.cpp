#include "scenario.hpp"

#include <algorithm>
#include <array>
#include <clcl/skeletons.hpp>
#include <cstdio>
#include <numeric>
#include <unistd.h>

namespace clcl::test {
namespace {

/// Takes over the stream `stderr` for good. Its descriptor stays free for the sanitizers.
std::string take_warnings() {
  static std::FILE *const log = stderr = std::tmpfile();
  static long taken = 0;
  std::fflush(log);
  std::string text(std::ftell(log) - taken, '\0');
  taken += pread(fileno(log), text.data(), text.size(), taken);
  return text;
}

Grid launched(const std::string &kernel, Grid out, const Grid &in) {
  for (std::uint32_t i = 0; i < cells; ++i) {
    if (kernel == "assign")
      out[i] = 5 * in[i] + i;
    else if (kernel == "turn")
      out[i % side * side + i / side] += in[i] + 1;
    else if (kernel == "count")
      ++out[in[i] % 64];
    else if (kernel == "scatter")
      out[(i * 5 + 3) % cells] += in[i] | 1;
    else
      out[i] = 3 * out[i] + (i >= side ? in[i - side] : 1);
  }
  return out;
}

struct Step {
  std::function<void(FrontEnd &)> command;
  std::size_t target = grid_count; ///< The buffer that it changes or reads, if any.
  Grid contents = {};              ///< Of that buffer afterwards.
};

class Script {
public:
  Script() {
    Grid ramp(cells);
    std::iota(ramp.begin(), ramp.end(), 1);
    for (const std::size_t target : {0, 1})
      add(target, ramp, [=](FrontEnd &front_end) { front_end.write(target, ramp); });
    fill(2, 7), fill(3, 9), finish();
    launch("blur", 1, 0), launch("turn", 2, 3), launch("assign", 0, 1), read(0);
    launch("count", 3, 2), launch("scatter", 1, 0), increment(0), finish();
    launch("blur", 0, 1), launch("turn", 2, 3), increment(0), launch("paint", 3, 0);
    add(1, grids_[3], [](FrontEnd &front_end) { front_end.copy(1, 3); });
    fill(3, 4), launch("blur", 0, 1);
    add(2, ramp, [=](FrontEnd &front_end) { front_end.write(2, ramp); });
    for (std::size_t i = 0; i < grid_count; ++i) read(i);
  }

  std::vector<Step> steps;

private:
  void add(std::size_t target, Grid contents, std::function<void(FrontEnd &)> command) {
    grids_[target] = contents;
    steps.push_back({std::move(command), target, std::move(contents)});
  }
  void fill(std::size_t target, std::uint32_t value) {
    add(target, Grid(cells, value), [=](FrontEnd &front_end) { front_end.fill(target, value); });
  }
  void launch(const std::string &kernel, std::size_t target, std::size_t source) {
    add(target, launched(kernel, grids_[target], grids_[source]),
        [=](FrontEnd &front_end) { front_end.launch(kernel, target, source); });
  }
  void increment(std::size_t target) {
    Grid contents = grids_[target];
    for (std::uint32_t &word : contents) ++word;
    add(target, contents, [=](FrontEnd &front_end) { front_end.increment(target); });
  }
  void read(std::size_t source) { add(source, grids_[source], nullptr); }
  void finish() { steps.push_back({&FrontEnd::finish}); }

  std::array<Grid, grid_count> grids_;
};

/// Whether the buffer may hold `found` once the step `failed` has failed.
bool plausible(const std::vector<Step> &steps, std::size_t failed, std::size_t buffer,
               const Grid &found) {
  bool finished = false;
  for (std::size_t i = failed + 1; i-- > 0;) {
    finished = finished || (i != failed && steps[i].target == grid_count);
    if (steps[i].target != buffer) continue;
    if (steps[i].contents == found) return true;
    if (finished) return false;
  }
  return true;
}

void look_after_failure(FrontEnd &front_end, const std::vector<Step> &steps, std::size_t failed,
                        Outcome &outcome) {
  front_end.recover();
  for (std::size_t i = 0; i < grid_count; ++i) {
    try {
      if (!plausible(steps, failed, i, front_end.read(i)))
        outcome.wrong += "after the error, buffer " + std::to_string(i) + " is wrong\n";
    } catch (const std::exception &) {
      front_end.recover();
    }
  }
  try {
    const Grid &ramp = steps[0].contents;
    front_end.write(0, ramp), front_end.fill(1, 2), front_end.launch("blur", 1, 0);
    if (front_end.read(1) != launched("blur", Grid(cells, 2), ramp))
      outcome.wrong += "a launch after the error is wrong\n";
    outcome.recovered = true;
  } catch (const std::exception &) {
    front_end.recover();
  }
}

} // namespace

Outcome play(const Opener &open) {
  static const std::vector<Step> &steps = (new Script)->steps;
  Outcome outcome;
  take_warnings();
  std::unique_ptr<FrontEnd> front_end;
  std::size_t at = 0;
  try {
    for (front_end = open(); at < steps.size(); ++at) {
      if (const Step &step = steps[at]; step.command)
        step.command(*front_end);
      else if (front_end->read(step.target) != step.contents)
        outcome.wrong += "the read in step " + std::to_string(at) + " is wrong\n";
    }
  } catch (const std::exception &error) {
    outcome.error = error.what();
    if (front_end) look_after_failure(*front_end, steps, at, outcome);
  }
  front_end.reset();
  outcome.warnings = take_warnings();
  return outcome;
}

Outcome play_skeletons() {
  Outcome outcome;
  take_warnings();
  const auto twice = [&](const char *name, const std::function<bool()> &call) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        if (!call()) outcome.wrong += std::string(name) + " is wrong\n";
        outcome.recovered = outcome.error.has_value();
        return;
      } catch (const Error &error) {
        outcome.error = outcome.error.value_or(error.what());
      }
    }
  };
  twice("counting", [&] {
    const char *const add = "int add(int a, int b) { return a + b; }";
    const Context context;
    Vector<int> ones(30'000, 1, context), counts(2, 0, context);
    ones.set_distribution(Distribution::block(std::vector(context.devices().size(), 1.0)));
    const Reduce<int> sum(add, 0);
    twice("the sum", [&] { return sum(ones) == 30'000; });

    counts.set_distribution(Distribution::copy());
    Map<void(int)>("void count(int x, global int *counts) { atomic_inc(counts + x); }")(ones,
                                                                                        counts);
    twice("combining", [&] {
      counts.set_distribution(Distribution::single(0), add);
      return std::as_const(counts)[1] == 30'000;
    });
    return true;
  });
  outcome.warnings = take_warnings();
  return outcome;
}

} // namespace clcl::test
