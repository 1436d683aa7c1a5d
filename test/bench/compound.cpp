#include "compound.hpp"

#include "by_hand.hpp"
#include "workload.hpp"

#include <CL/cl_ext.h>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>

namespace clcl::bench {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  ScratchFolder() {
    std::string pattern = fs::temp_directory_path() / "clcl-bench-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
    path = pattern;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path path;
};

/// The loader dispatches by handle, so it serves a platform that it never listed.
cl_device_id load_compound_device() {
  const fs::path path = fs::canonical("/proc/self/exe").parent_path() / "../lib/libclcl-icd.so";
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *symbol = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  const auto address_of = reinterpret_cast<void *(*)(const char *)>(symbol);
  const auto list_platforms =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(address_of("clIcdGetPlatformIDsKHR"));

  test::plain_devices();
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (list_platforms(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS)
    throw std::runtime_error(path.string() + " offers no device");
  return device;
}

void add_groups(std::vector<double> &sums, const Report &report, double sign) {
  for (const KernelReport &kernel : report.kernels) {
    sums.resize(std::max(sums.size(), kernel.groups.size()));
    for (std::size_t d = 0; d < kernel.groups.size(); d++) sums[d] += sign * kernel.groups[d];
  }
}

} // namespace

const fs::path &scratch_folder() {
  static const ScratchFolder folder;
  return folder.path;
}

Environment::Environment(const Variables &variables) {
  for (const auto &[name, value] : variables) {
    const char *old = std::getenv(name.c_str());
    saved_[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
    setenv(name.c_str(), value.c_str(), 1);
  }
}

Environment::~Environment() {
  for (const auto &[name, old] : saved_)
    old ? setenv(name.c_str(), old->c_str(), 1) : unsetenv(name.c_str());
}

test::PlainProgram on_compound_device(const std::string &source, const Variables &variables) {
  static cl_device_id device = load_compound_device();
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
