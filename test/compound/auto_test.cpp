// Each file of test/cases under the default schedule, on posing GPUs.
#include "fixture.hpp"
#include "replay/backend.hpp"

namespace clcl::test {
namespace {

using NamedFile = std::pair<const std::string, std::filesystem::path>;
using PosingCases = testing::TestWithParam<NamedFile>;

TEST_P(PosingCases, AreSplitByDefault) {
  // After this long on one GPU, a kernel is worth compiling for the others.
  const SlowGpus slow("25000");
  const Case test_case = load_case(GetParam().second);
  const std::vector<Observation> expected =
      replay(test_case, *make_plain_backend(test_case, reference_device(real_devices())));
  const Report report = report_on([&] {
    const auto backend = make_plain_backend(test_case, compound_device());
    for (const char *round : {"while it is timed", "once it has been timed"})
      EXPECT_EQ(first_difference(test_case, expected, replay(test_case, *backend)), "") << round;
  });
  for (const Expectation &expectation : test_case.expectations) {
    const KernelReport &kernel = report.at(expectation.kernel);
    EXPECT_EQ(kernel.split_launches != 0, !expectation.whole_because)
        << expectation.kernel << ": " << kernel.reason;
  }
}

INSTANTIATE_TEST_SUITE_P(, PosingCases,
                         testing::ValuesIn(find_cases(program_folder() / "../lib/test-cases")),
                         [](const auto &file) { return file.param.first; });

} // namespace
} // namespace clcl::test
