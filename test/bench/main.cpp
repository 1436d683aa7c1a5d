#include "compound.hpp"
#include "exec/system/spelling.hpp"
#include "workload.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace clcl::bench {
namespace {

constexpr const char *usage = R"(usage: clcl-bench [--csv FILE] [NAME...]

Times the workloads whose names contain a NAME, or all, on the devices that are present: with plain
OpenCL on the best one, by hand, and with clcl.

  --csv FILE   also write the figures there

Workloads:)";

std::string workload_names() {
  std::string names;
  for (const auto &entry : workloads()) names += ' ' + entry.first;
  return names;
}

struct Request {
  std::string answer; ///< To print instead of measuring.
  std::vector<std::string> filters;
  std::string csv;

  bool selects(const std::string &name) const {
    return filters.empty() || std::ranges::any_of(filters, [&](const std::string &filter) {
             return name.find(filter) != std::string::npos;
           });
  }
};

Request parse_request(const std::vector<std::string> &arguments) {
  Request request;
  for (std::size_t i = 0; i < arguments.size(); i++) {
    const std::string &argument = arguments[i];
    if (argument == "--help" || argument == "-h") return {.answer = usage + workload_names()};
    if (argument == "--version") return {.answer = "clcl-bench " CLCL_VERSION};
    if (argument == "--csv") {
      if (i + 1 == arguments.size()) throw std::runtime_error("--csv needs a file");
      request.csv = arguments[++i];
    } else if (argument.starts_with('-')) {
      throw std::runtime_error("unknown flag " + argument +
                               exec::suggestion(argument, {"--csv", "--help", "--version"}));
    } else if (std::ranges::any_of(workloads(), [&](const auto &entry) {
                 return entry.first.find(argument) != std::string::npos;
               })) {
      request.filters.push_back(argument);
    } else {
      throw std::runtime_error("no workload's name contains '" + argument +
                               "'. There are:" + workload_names());
    }
  }
  return request;
}

/// Says whether all went well. One workload's failure does not stop the others.
bool run_selected(const Request &request) {
  std::ofstream csv;
  if (!request.csv.empty()) csv.open(request.csv);
  const auto check_csv = [&] {
    if (!request.csv.empty() && !csv) throw std::runtime_error("cannot write " + request.csv);
  };
  csv << Referee::csv_header << std::flush;
  check_csv();
  // What earlier runs have learnt would change the figures.
  setenv("CLCL_CACHE_DIR", (scratch_folder() / "cache").c_str(), 0);

  std::printf("Contenders take turns, after runs to warm up; every result is checked.\n\n");
  bool well = true;
  for (const auto &[name, workload] : workloads()) {
    if (!request.selects(name)) continue;
    try {
      workload(Referee(name, csv));
    } catch (const Skipped &reason) {
      std::printf("%s: skipped: %s\n\n", name.c_str(), reason.what());
    } catch (const cl::Error &error) {
      std::fprintf(stderr, "clcl-bench: %s: %s gave %d\n", name.c_str(), error.what(), error.err());
      well = false;
    } catch (const std::exception &error) {
      std::fprintf(stderr, "clcl-bench: %s: %s\n", name.c_str(), error.what());
      well = false;
    }
  }
  check_csv();
  return well;
}

} // namespace
} // namespace clcl::bench

int main(int argc, char **argv) try {
  const auto request = clcl::bench::parse_request({argv + 1, argv + argc});
  if (!request.answer.empty()) return std::puts(request.answer.c_str()), 0;
  return clcl::bench::run_selected(request) ? 0 : 1;
} catch (const std::exception &error) {
  std::fprintf(stderr, "clcl-bench: %s\n", error.what());
  return 1;
}
