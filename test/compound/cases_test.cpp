// One plain OpenCL program replays each file of test/cases on a real device and on the compound
// one.
#include "fixture.hpp"
#include "replay/backend.hpp"

namespace clcl::test {
namespace {

void check_report(const Expectation &expected, const KernelReport &report) {
  SCOPED_TRACE("kernel " + expected.kernel);
  const auto devices_used = std::ranges::count_if(report.groups, [](auto n) { return n > 0; });
  if (expected.whole_because) {
    EXPECT_EQ(devices_used, 1);
    EXPECT_THAT(report.reason, testing::HasSubstr(*expected.whole_because));
    return;
  }
  EXPECT_GT(report.split_launches, 0U) << report.reason;
  EXPECT_GT(devices_used, 1);
  if (!expected.merges.empty()) {
    EXPECT_THAT(report.merges, testing::UnorderedElementsAreArray(expected.merges));
  }
}

class ReplayedCase : public testing::Test {
public:
  explicit ReplayedCase(std::filesystem::path path) : path_(std::move(path)) {}

  void TestBody() override {
    const Case test_case = load_case(path_);
    const auto play_on = [&](const cl::Device &device) {
      return replay(test_case, *make_plain_backend(test_case, device));
    };
    const std::vector<Observation> expected = play_on(reference_device(real_devices()));
    const Report report = report_on(
        [&] { EXPECT_EQ(first_difference(test_case, expected, play_on(compound_device())), ""); });
    for (const Expectation &expectation : test_case.expectations)
      check_report(expectation, report.at(expectation.kernel));
  }

private:
  std::filesystem::path path_;
};

} // namespace

void register_cases(const std::filesystem::path &folder) {
  for (const auto &[name, path] : find_cases(folder))
    testing::RegisterTest("Cases", name.c_str(), nullptr, nullptr, path.c_str(), 1,
                          [file = path] { return new ReplayedCase(file); });
}

} // namespace clcl::test
