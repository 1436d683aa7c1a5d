// Makes tests of the cases, whichever interface plays them.
#pragma once

#include "replay/case.hpp"

#include <algorithm>
#include <gmock/gmock.h>

namespace clcl::test {

/// Registers `Cases.NAME` for each file in `folder`.
inline void register_case_tests(const std::filesystem::path &folder,
                                void (*play)(const std::filesystem::path &file)) {
  struct CaseTest : testing::Test {
    explicit CaseTest(std::function<void()> run) : body(std::move(run)) {}
    void TestBody() override { body(); }
    std::function<void()> body;
  };
  for (const auto &[name, path] : find_cases(folder))
    testing::RegisterTest("Cases", name.c_str(), nullptr, nullptr, path.c_str(), 1,
                          [play, file = path] { return new CaseTest([=] { play(file); }); });
}

/// Holds what a kernel's launches did against the case.
template <class Report> void check_expectation(const Expectation &expected, const Report &report) {
  SCOPED_TRACE("kernel " + expected.kernel);
  const auto devices_used = std::ranges::count_if(report.groups, [](auto n) { return n > 0; });
  if (expected.whole_because) {
    EXPECT_EQ(report.split_launches, 0U);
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

} // namespace clcl::test
