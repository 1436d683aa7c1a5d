// What `clcl-rewrite fuse` writes, launched as its JSON says through plain OpenCL on every device,
// against the two launches one after the other.
#include "exec/system/process.hpp"
#include "exec/system/text.hpp"
#include "metadata/fusion.hpp"
#include "replay/backend.hpp"
#include "support/plain_opencl.hpp"

#include <cstring>
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>
#include <numeric>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;
using Sizes = std::vector<std::size_t>;

/// r, M, and the number of physical groups.
struct Layout {
  cl_uint first, period;
  std::size_t groups;
};

/// From one physical group each to more than either needs, and ranges that end inside a period.
constexpr Layout layouts[] = {{1, 2, 2},  {1, 2, 7}, {1, 2, 64}, {1, 4, 2},
                              {1, 4, 18}, {3, 4, 4}, {3, 4, 23}, {5, 8, 14}};

template <class T> Bytes bytes_from(const T &value) {
  Bytes bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

std::size_t product(const Sizes &sizes) {
  return std::reduce(sizes.begin(), sizes.end(), std::size_t(1), std::multiplies{});
}

void append_launch(const LaunchCommand &launch, LaunchCommand &fused) {
  cl_uint4 groups{{1, 1, 1, 1}}, local{{1, 1, 1, cl_uint(launch.global.size())}};
  cl_ulong4 offset{};
  for (std::size_t d = 0; d < launch.global.size(); d++) {
    groups.s[d] = launch.global[d] / launch.local[d];
    local.s[d] = launch.local[d];
    offset.s[d] = launch.offset.empty() ? 0 : launch.offset[d];
  }
  auto &arguments = fused.arguments;
  arguments.insert(arguments.end(), launch.arguments.begin(), launch.arguments.end());
  arguments.insert(arguments.end(), {bytes_from(groups), bytes_from(local), bytes_from(offset)});
}

/// A case of two independent launches, and the same as one.
class FusedCase {
public:
  explicit FusedCase(const fs::path &path) : plain_(load_case(path)), fused_(plain_) {
    const exec::TemporaryFolder scratch;
    const fs::path out = scratch.path() / "out", log = scratch.path() / "log";
    if (exec::run_process(
            {exec::module_folder() / "clcl-rewrite", "fuse", path.string() + ':' + launch(0).kernel,
             path.string() + ':' + launch(1).kernel, "-o", out, "--options", plain_.options},
            "/dev/null", log) != 0)
      throw std::runtime_error(exec::read_file(log).value());
    fused_.source = exec::read_file(out).value();
    fusion_ = metadata::fusion_from_json(exec::read_file(out.string() + ".json").value());
    // In its 1.x modes, PoCL 5 lacks `wait_group_events`.
    std::erase(fusion_.build_options, "-cl-std=CL1.2");
    fused_.options = exec::join(fusion_.build_options, " ");
  }

  std::string &source() { return fused_.source; }

  void compare_on(const cl::Device &device) {
    const std::vector<Observation> expected = replay(plain_, *make_plain_backend(plain_, device));
    const auto backend = make_plain_backend(fused_, device);
    const std::size_t size = std::max(product(launch(0).local), product(launch(1).local));
    for (const Layout &layout : layouts) {
      LaunchCommand both{fusion_.kernel, {layout.groups * size}, {size}};
      append_launch(launch(0), both);
      append_launch(launch(1), both);
      both.arguments.insert(both.arguments.end(),
                            {bytes_from(layout.first), bytes_from(layout.period)});
      fused_.commands = {both};
      EXPECT_EQ(first_difference(plain_, expected, replay(fused_, *backend)), "")
          << layout.first << " of every " << layout.period << " in " << layout.groups
          << " groups on " << device.getInfo<CL_DEVICE_NAME>();
    }
  }

  /// Returns what Oclgrind has to say of races and invalid accesses.
  std::string simulate_on(const cl::Device &device) {
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(compare_on(device));
    unsetenv("OCLGRIND_DATA_RACES");
    return testing::internal::GetCapturedStderr();
  }

private:
  const LaunchCommand &launch(std::size_t index) const {
    return std::get<LaunchCommand>(plain_.commands.at(index));
  }

  Case plain_, fused_;
  metadata::Fusion fusion_;
};

/// `CLCL_TEST_PAIRS` names another folder of such cases.
std::map<std::string, fs::path> pair_cases() {
  const char *folder = std::getenv("CLCL_TEST_PAIRS");
  return find_cases(folder != nullptr ? folder : exec::module_folder() / "../lib/fusion-cases");
}

bool is_oclgrind(const cl::Device &device) {
  return device.getInfo<CL_DEVICE_NAME>().starts_with("Oclgrind");
}

class FusedKernels : public testing::TestWithParam<std::pair<const std::string, fs::path>> {};

TEST_P(FusedKernels, ComputeWhatTheTwoLaunchesDo) {
  FusedCase pair(GetParam().second);
  for (const cl::Device &device : plain_devices()) {
    if (is_oclgrind(device))
      EXPECT_EQ(pair.simulate_on(device), "");
    else
      pair.compare_on(device);
  }
}

INSTANTIATE_TEST_SUITE_P(, FusedKernels, testing::ValuesIn(pair_cases()),
                         [](const auto &info) { return info.param.first; });

TEST(RaceDetection, SeesLogicalGroupsThatNoBarrierSeparates) {
  const std::vector<cl::Device> devices = plain_devices();
  const auto simulator = std::ranges::find_if(devices, is_oclgrind);
  if (simulator == devices.end()) GTEST_SKIP() << "it needs Oclgrind";
  FusedCase pair(exec::module_folder() / "../lib/fusion-cases/two-barriers.cl");
  const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
  pair.source().erase(pair.source().rfind(barrier, pair.source().find("fused_once")),
                      barrier.size());
  // Whether the race also changes the result is up to the simulator.
  testing::TestPartResultArray ignored;
  std::string complaints;
  {
    const testing::ScopedFakeTestPartResultReporter interceptor(&ignored);
    complaints = pair.simulate_on(*simulator);
  }
  EXPECT_THAT(complaints, testing::HasSubstr("data race at local memory"));
}

} // namespace
} // namespace clcl::test
