// One plain OpenCL program replays each file of test/cases on a real device and on the compound
// one.
#include "fixture.hpp"
#include "replay/backend.hpp"
#include "replay/case_tests.hpp"

namespace clcl::test {
namespace {

void play_on_compound_device(const std::filesystem::path &file) {
  const Case test_case = load_case(file);
  const auto play_on = [&](const cl::Device &device) {
    return replay(test_case, *make_plain_backend(test_case, device));
  };
  const std::vector<Observation> expected = play_on(reference_device(real_devices()));
  const Report report = report_on(
      [&] { EXPECT_EQ(first_difference(test_case, expected, play_on(compound_device())), ""); });
  for (const Expectation &expectation : test_case.expectations)
    check_expectation(expectation, report.at(expectation.kernel));
}

} // namespace

void register_cases(const std::filesystem::path &folder) {
  register_case_tests(folder, play_on_compound_device);
}

} // namespace clcl::test
