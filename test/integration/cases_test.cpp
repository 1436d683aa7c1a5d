// Every file of test/cases must give the bytes that one plain device gives, under every schedule.
#include "clcl_backend.hpp"
#include "fixture.hpp"
#include "replay/case_tests.hpp"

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

/// Checks what the launches since an earlier report did.
void check_since(const KernelReport &before, Expectation expected, KernelReport report) {
  report.split_launches -= before.split_launches;
  for (std::size_t d = 0; d < report.groups.size(); d++) report.groups[d] -= before.groups[d];
  // The report lists the strategies of all launches so far, and the first schedule is the static
  // one.
  if (before.launches != 0) expected.merges.clear();
  check_expectation(expected, report);
}

void play_under_all_schedules(const std::filesystem::path &file) {
  const Case test_case = load_case(file);
  ASSERT_FALSE(test_case.expectations.empty()) << "a case must say what splits";
  if (test_case.needs_opencl()) GTEST_SKIP() << "test-compound plays images and linked units";
  const std::vector<Observation> expected = replay(test_case, *make_plain_backend(test_case));

  const Context context;
  const Program program = Program::from_file(context, file, test_case.options);
  for (const auto &[name, schedule] : schedules_to_try(context.devices().size())) {
    SCOPED_TRACE("schedule " + name);
    std::vector<KernelReport> before;
    before.reserve(test_case.expectations.size());
    for (const Expectation &expectation : test_case.expectations)
      before.push_back(report_of(context, expectation.kernel));

    ClclBackend backend(context, program, schedule);
    EXPECT_EQ(first_difference(test_case, expected, replay(test_case, backend)), "");
    for (std::size_t i = 0; i < before.size(); i++)
      check_since(before[i], test_case.expectations[i], report_of(context, before[i].name));
  }
}

} // namespace

void register_cases(const std::filesystem::path &folder) {
  register_case_tests(folder, play_under_all_schedules);
}

} // namespace clcl::test
