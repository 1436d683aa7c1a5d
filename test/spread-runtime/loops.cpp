#include "loops.hpp"

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

namespace clcl::test {
namespace {

constexpr const char *spread_source = R"(
  #define STENCIL(name)                                                                      \
    kernel void name(long first, long count, long lower, long halo, long last, long delay,   \
                     global const int *in_part, long in_first, global int *out_part,         \
                     long out_first) {                                                       \
      if ((long)((get_group_id(0) + 1) * get_local_size(0)) > count &&                       \
          (long)get_global_id(0) >= count) return;                                           \
      const long i = lower + first + (long)get_global_id(0);                                 \
      global const int *in = in_part - in_first;                                             \
      global int *out = out_part - out_first;                                                \
      uint odd = 1;                                                                          \
      for (long round = 0; round < (i == last ? delay : 0); round++) odd = odd * odd + 2;    \
      out[i] = in[i - halo] + in[i + halo] + (odd != 0);                                     \
    }
  STENCIL(stencil)
  STENCIL(later)

  kernel void scatter(long first, long count, global const int *places_part, long places_first,
                      global int *out_part, long out_first) {
    if ((long)get_global_id(0) >= count) return;
    const long i = first + (long)get_global_id(0);
    (out_part - out_first)[(places_part - places_first)[i]] = i;
  }

  kernel void mark(long first, long count, global const int *places_part, long places_first,
                   global int *out_part, long out_first) {
    if ((long)get_global_id(0) >= count) return;
    const long i = first + (long)get_global_id(0);
    if ((places_part - places_first)[i] != 0) (out_part - out_first)[i] = i;
  }

  // Stores of two widths at unknown places fit no strategy. The rotations cancel, and hide them.
  kernel void mixed_scatter(long first, long count, global const int *places_part,
                            long places_first, global int *out_part, long out_first) {
    if ((long)get_global_id(0) >= count) return;
    const long i = first + (long)get_global_id(0);
    const int place = rotate(rotate((places_part - places_first)[i], 7), 25);
    global int *cell = out_part - out_first + place;
    if (i % 2 == 0) *cell = i; else *(global char *)cell = i;
  })";

ClclSpread *begin_loop(const char *kernel, long iterations, const Clauses &clauses) {
  static std::mutex mutex;
  static auto &loops = *new std::map<std::tuple<std::string, int, int>, ClclSpreadLoop>;
  const std::lock_guard lock(mutex);
  const auto loop = loops.try_emplace({kernel, clauses.schedule, clauses.flags},
                                      ClclSpreadLoop{"app.c", 12, spread_source, nullptr, nullptr,
                                                     kernel, clauses.schedule, clauses.flags});
  return clcl_spread_begin(&loop.first->second, iterations, clauses.devices.data(),
                           int(clauses.devices.size()), clauses.chunk, clauses.cut);
}

/// A child that runs the test again finds the variable set, and keeps its parent's file.
std::filesystem::path output_for(const char *variable) {
  const std::string name = testing::TempDir() + variable + std::to_string(getpid()) + ".json";
  setenv(variable, name.c_str(), 0);
  return name;
}

nlohmann::json consume(const char *variable, const std::filesystem::path &file) {
  unsetenv(variable);
  std::ifstream stream(file);
  std::filesystem::remove(file);
  return nlohmann::json::parse(stream);
}

} // namespace

Ints squares(long count) {
  Ints values(count);
  for (long i = 0; i < count; ++i) values[i] = int(i * i % 10007);
  return values;
}

void Stencil::run(const Clauses &clauses) const {
  ClclSpread *spread = begin_loop(kernel, upper - lower, clauses);
  for (const long value : {lower, halo, upper - 1, delay})
    clcl_spread_value(spread, &value, sizeof value);
  clcl_spread_array(spread, "in", in, sizeof *in, in_direction);
  clcl_spread_array(spread, "out", out, sizeof *out, out_direction);
  for (long first = 0, size = 0; clcl_spread_next(spread, &first, &size) != 0;) {
    if ((in_direction & ClclSpreadInfer) == 0)
      clcl_spread_section(spread, 0, lower + first - mapped_halo, size + 2 * mapped_halo);
    if ((out_direction & ClclSpreadInfer) == 0) clcl_spread_section(spread, 1, lower + first, size);
  }
  clcl_spread_end(spread);
}

void Stencil::run_serially() const {
  for (long i = lower; i < upper; ++i) out[i] = in[i - halo] + in[i + halo] + 1;
}

void scatter(const Ints &places, int *out, int direction, const Clauses &clauses,
             const char *kernel) {
  const auto count = long(places.size());
  ClclSpread *spread = begin_loop(kernel, count, clauses);
  clcl_spread_array(spread, "places", places.data(), sizeof(int), ClclSpreadTo | ClclSpreadInfer);
  clcl_spread_array(spread, "out", out, sizeof *out, direction);
  for (long first = 0, size = 0; clcl_spread_next(spread, &first, &size) != 0;)
    if ((direction & ClclSpreadInfer) == 0) clcl_spread_section(spread, 1, 0, count);
  clcl_spread_end(spread);
}

void expect_exit(const std::function<void()> &scenario, int status, const std::string &pattern) {
  // Drivers and clcl start threads, so a child process has to start afresh.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((scenario(), std::exit(testing::Test::HasFailure() ? 2 : 0)),
              testing::ExitedWithCode(status), pattern);
}

Observation observe(const std::function<void()> &scenario) {
  const auto report_file = output_for("CLCL_REPORT");
  const auto trace_file = output_for("CLCL_TRACE");
  expect_exit(scenario, 0, "");
  const nlohmann::json report = consume("CLCL_REPORT", report_file);
  const nlohmann::json trace = consume("CLCL_TRACE", trace_file);
  Observation seen{report.at("bytes_moved"), report.at("kernels").at(0).at("groups"), {}};
  for (const nlohmann::json &event : trace.at("traceEvents"))
    if (event.value("cat", "") == "kernel")
      seen.launches.push_back(
          {event.at("name"), event.at("ts"), double(event.at("ts")) + double(event.at("dur"))});
  return seen;
}

void expect_error(const std::function<void()> &scenario, const std::string &pattern) {
  expect_exit(scenario, 1, pattern);
}

} // namespace clcl::test
