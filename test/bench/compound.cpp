#include "compound.hpp"

#include "by_hand.hpp"
#include "support/drivers.hpp"
#include "workload.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>

namespace clcl::bench {
namespace {

namespace fs = std::filesystem;

void add_groups(std::vector<double> &sums, const Report &report, double sign) {
  for (const KernelReport &kernel : report.kernels) {
    sums.resize(std::max(sums.size(), kernel.groups.size()));
    for (std::size_t d = 0; d < kernel.groups.size(); d++) sums[d] += sign * kernel.groups[d];
  }
}

} // namespace

Environment::Environment(const Variables &variables) {
  for (const auto &[name, value] : variables) set_.emplace_front(name, value);
}

test::PlainProgram on_compound_device(const std::string &source, const Variables &variables) {
  static cl_device_id device = test::load_compound_device();
  const Environment environment(variables);
  return {cl::Device(device, true), source, distinct_option()};
}

ReportFile::ReportFile() {
  static int files = 0;
  path_ = scratch_folder() / ("report-" + std::to_string(files++) + ".json");
}

Variables ReportFile::request(Variables variables) const {
  variables["CLCL_REPORT"] = path_;
  return variables;
}

Report ReportFile::read() const {
  // One of clcl's threads may hold the context a little longer than the program does.
  for (int tries = 0; tries < 500; tries++) {
    const auto json = nlohmann::json::parse(std::ifstream(path_), nullptr, false);
    if (json.is_discarded()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    Report report;
    json.at("bytes_moved").get_to(report.bytes_moved);
    for (const auto &kernel : json.at("kernels"))
      kernel.at("groups").get_to(report.kernels.emplace_back().groups);
    return report;
  }
  throw std::runtime_error("the compound device wrote no report");
}

std::string describe_shares(const Report &report, const Report &earlier) {
  std::vector<double> groups;
  add_groups(groups, report, 1);
  add_groups(groups, earlier, -1);
  const double total = std::reduce(groups.begin(), groups.end());
  std::string text = "shares";
  for (const double own : groups) text += ' ' + fixed(100 * own / total, 1) + '%';
  return text;
}

} // namespace clcl::bench
