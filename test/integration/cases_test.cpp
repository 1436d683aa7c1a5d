// Every file of test/cases must give the bytes that one plain device gives, under every schedule.
#include "clcl_backend.hpp"
#include "fixture.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace clcl::test {
namespace {

/// Chunks of 1, 2, 3, ... groups, dealt from the last device to the first.
std::vector<Chunk> growing_chunks(std::uint64_t groups, std::size_t devices) {
  std::vector<Chunk> chunks;
  for (std::uint64_t size = 1; groups > 0; size++) {
    chunks.push_back({std::min(size, groups), devices - 1 - chunks.size() % devices});
    groups -= chunks.back().groups;
  }
  return chunks;
}

std::vector<std::pair<std::string, Schedule>> schedules_to_try(std::size_t devices) {
  std::vector<std::pair<std::string, Schedule>> schedules;
  for (const char *name : {"static", "static,2", "dynamic,1", "guided"})
    schedules.emplace_back(name, Schedule(name));
  std::vector<double> weights(devices);
  std::iota(weights.begin(), weights.end(), 1.5);
  schedules.emplace_back("weighted", Schedule::weighted(weights));
  schedules.emplace_back("custom", Schedule::custom(growing_chunks));
  return schedules;
}

/// Checks what the launches between two reports did.
void check_expectation(const Expectation &expected, const KernelReport &before,
                       const KernelReport &after) {
  SCOPED_TRACE("kernel " + expected.kernel);
  ASSERT_GT(after.launches, before.launches);
  std::size_t devices_used = 0;
  for (std::size_t d = 0; d < after.groups.size(); d++)
    devices_used += after.groups[d] > before.groups[d];

  if (expected.whole_because) {
    EXPECT_EQ(after.split_launches, 0U);
    EXPECT_EQ(devices_used, 1U);
    EXPECT_THAT(after.reason, testing::HasSubstr(*expected.whole_because));
    return;
  }
  EXPECT_GT(after.split_launches, before.split_launches) << after.reason;
  EXPECT_GT(devices_used, 1U);
  // The report lists the rungs of all launches so far, and the first schedule is the static one.
  if (before.launches == 0 && !expected.merges.empty()) {
    EXPECT_THAT(after.merges, testing::UnorderedElementsAreArray(expected.merges));
  }
}

class CaseTest : public testing::Test {
public:
  explicit CaseTest(std::filesystem::path path) : path_(std::move(path)) {}

  void TestBody() override {
    const Case test_case = load_case(path_);
    ASSERT_FALSE(test_case.expectations.empty()) << "a case must say what splits";
    const std::vector<Observation> expected = replay(test_case, *make_plain_backend(test_case));

    const Context context;
    const Program program = Program::from_file(context, path_, test_case.options);
    for (const auto &[name, schedule] : schedules_to_try(context.devices().size())) {
      SCOPED_TRACE("schedule " + name);
      std::vector<KernelReport> before;
      before.reserve(test_case.expectations.size());
      for (const Expectation &expectation : test_case.expectations)
        before.push_back(report_of(context, expectation.kernel));

      ClclBackend backend(context, program, schedule);
      EXPECT_EQ(first_difference(test_case, expected, replay(test_case, backend)), "");
      for (std::size_t i = 0; i < before.size(); i++)
        check_expectation(test_case.expectations[i], before[i], report_of(context, before[i].name));
    }
  }

private:
  std::filesystem::path path_;
};

} // namespace

void register_cases(const std::filesystem::path &folder) {
  for (const auto &[name, path] : find_cases(folder)) {
    const std::filesystem::path file = path;
    testing::RegisterTest("Cases", name.c_str(), nullptr, nullptr, file.c_str(), 1,
                          [file] { return new CaseTest(file); });
  }
}

} // namespace clcl::test
