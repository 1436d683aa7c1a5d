// Loops that call clcl/spread.h as generated code does.
#pragma once

#include <clcl/spread.h>

#include <gmock/gmock.h>

#include <functional>
#include <vector>

namespace clcl::test {

using Ints = std::vector<int>;

/// 0, 1, 4, 9, ...
Ints squares(long count);

struct Clauses {
  std::vector<int> devices = {};
  ClclSpreadSchedule schedule = ClclSpreadStatic;
  long chunk = 0;
  int flags = 0;
  ClclSpreadCut cut = nullptr;
};

/// for (i = lower; i < upper; i++) out[i] = in[i - halo] + in[i + halo] + 1;
struct Stencil {
  const int *in;
  int *out;
  long lower;
  long upper;
  long halo = 0;
  int in_direction = ClclSpreadTo;
  int out_direction = ClclSpreadFrom;
  long mapped_halo = halo;
  /// The last iteration goes round an idle loop this often.
  long delay = 0;
  const char *kernel = "stencil";

  void run(const Clauses &clauses) const;
  void run_serially() const;
};

/// for (i = 0; i < size; i++) out[places[i]] = i; with all of `out` as every chunk's section.
void scatter(const Ints &places, int *out, int direction, const Clauses &clauses,
             const char *kernel = "scatter");

/// What a process reported.
struct Observation {
  struct Launch {
    std::string kernel;
    double start;
    double end;
  };
  std::uint64_t bytes_moved = 0;
  /// Of the first kernel, by device.
  std::vector<std::uint64_t> groups;
  std::vector<Launch> launches;
};

/// Runs `scenario` in a process of its own. A test may call this once.
Observation observe(const std::function<void()> &scenario);

/// Expects a process that runs `scenario` to end with this status and a message that matches.
void expect_exit(const std::function<void()> &scenario, int status, const std::string &pattern);
/// Expects a process that runs `scenario` to end with status 1 and a message that matches.
void expect_error(const std::function<void()> &scenario, const std::string &pattern);

} // namespace clcl::test
