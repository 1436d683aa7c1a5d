// Has each call to the driver fail in turn, in each way, under each kind of setting.
// FAULT_STRIDE=N tries only every Nth call.
#include "faulty_driver.hpp"
#include "scenario.hpp"
#include "support/scratch.hpp"

#include <deque>
#include <fstream>
#include <gmock/gmock.h>
#include <map>
#include <set>

namespace clcl::test {
namespace {

struct Setting {
  std::string name;
  std::function<Outcome()> play;
  std::map<std::string, std::string> variables;
  /// Counts of the report that show the setting to have had its effect.
  std::vector<std::string> evidence;
  /// The calls whose refusal must cost nothing but time.
  std::set<std::string> survived = {};
};

void PrintTo(const Setting &setting, std::ostream *out) { *out << setting.name; } // NOLINT

std::vector<Setting> settings() {
  const auto compound = [] { return play(open_compound_front_end); };
  const auto library = [] { return play([] { return open_library_front_end(false); }); };
  const auto jobs = [] { return play([] { return open_library_front_end(true); }); };
  const std::pair<std::string, std::string> split{"CLCL_SCHEDULE", "static"};
  const std::pair<std::string, std::string> in_place{"CLCL_IN_PLACE", "1"};
  const std::vector<std::string> strategies{"\"slice\"", "\"packed\"", "\"combine\"", "\"diff\""};
  const std::set<std::string> starts{
      "clCreateContext", "clCreateCommandQueue",  "clCreateProgramWithSource",
      "clBuildProgram",  "clCreateBuffer",        "clCreateKernel",
      "clSetKernelArg",  "clEnqueueNDRangeKernel"};
  const auto nonzero = [](const std::string &count) { return '"' + count + "\": *[1-9]"; };
  return {
      {"Split", compound, {split}, strategies, starts},
      {"SplitInPlace", library, {split, in_place}, strategies, starts},
      {"Staged",
       library,
       {{"CLCL_SCHEDULE", "dynamic,1"}, {"CLCL_STAGING", "1"}},
       strategies,
       starts},
      {"Capped", library, {split, {"CLCL_DEVICE_MEMORY", "60K"}}, {nonzero("split_launches")}},
      {"Verified", library, {split, {"CLCL_VERIFY", "1"}}, {nonzero("verified_launches")}},
      {"Auto", compound, {}, {nonzero("launches")}},
      {"AutoInPlace", compound, {in_place}, {nonzero("launches")}},
      {"Jobs", jobs, {{"CLCL_QUEUES", "2"}}, {nonzero("job_launches")}, starts},
      {"JobsInPlace", jobs, {in_place}, {nonzero("job_launches")}, starts},
      {"Fused", library, {{"CLCL_FUSE", "always"}}, {nonzero("fused_launches")}},
      {"Specialized",
       library,
       {split, {"CLCL_SPECIALIZE", "always"}},
       {nonzero("specialized_launches")}},
      {"Skeletons", play_skeletons, {}, {nonzero("split_launches")}},
      {"Unanalysed", compound, {{"CLCL_REWRITER", "/nowhere"}}, {"could not be analysed"}},
  };
}

class Sweep : public testing::TestWithParam<Setting> {
protected:
  Sweep() {
    for (const auto &[name, value] : GetParam().variables) variables_.emplace_back(name, value);
  }

  static void show_effect() {
    const ScratchFolder folder;
    const ScopedVariable wanted("CLCL_REPORT", folder.path() / "report.json");
    const FaultyDriver driver(Fault::Refusal, 0);
    const Outcome outcome = GetParam().play();
    ASSERT_EQ(outcome.error.value_or("") + outcome.wrong + outcome.warnings + driver.misuse(), "");
    std::string report;
    std::getline(std::ifstream(folder.path() / "report.json"), report, '\0');
    for (const std::string &pattern : GetParam().evidence)
      EXPECT_THAT(report, testing::ContainsRegex(pattern));
  }

  static void sweep(Fault fault, const std::string &name, std::uint64_t stride) {
    if (const char *given = std::getenv("FAULT_STRIDE")) stride *= std::stoul(given);
    std::uint64_t runs = 0, errors = 0, recoveries = 0;
    // Silence at the first call blocks the whole driver, and has a process of its own.
    for (std::uint64_t victim = fault == Fault::Silence ? 2 : 1; !HasFailure();
         victim += stride, ++runs) {
      const FaultyDriver driver(fault, victim);
      const Outcome outcome = GetParam().play();
      const std::string misuse = driver.misuse();
      const std::string call = driver.struck().value_or("");
      SCOPED_TRACE(testing::Message() << name << " of call " << victim << ", " << call << ":\n"
                                      << outcome.warnings << outcome.error.value_or("no error"));
      EXPECT_EQ(outcome.wrong + misuse, "");
      if (call.empty() || (fault == Fault::Refusal && GetParam().survived.contains(call))) {
        EXPECT_FALSE(outcome.error);
      }
      if (outcome.error) {
        EXPECT_THAT(*outcome.error + outcome.warnings, testing::ContainsRegex("failed with CL_"));
      }
      errors += outcome.error ? 1 : 0;
      recoveries += outcome.recovered ? 1 : 0;
      if (call.empty()) break;
    }
    if (HasFailure()) return;
    EXPECT_GT(runs, 0U);
    std::printf("%-8s %4lu runs: %4lu right, %4lu with an error, after which %4lu went on\n",
                name.c_str(), runs, runs - errors, errors, recoveries);
  }

private:
  std::deque<ScopedVariable> variables_;
};

TEST_P(Sweep, EndsRightOrWithAClearError) {
  show_effect();
  sweep(Fault::Refusal, "refusal", 1);
  sweep(Fault::Loss, "loss", 1);
  sweep(Fault::Skipped, "skipped", 1);
  sweep(Fault::Garbled, "garbled", 1);
  // Each of these waits until clcl looks at the device again.
  sweep(Fault::Silence, "silence", 3);
}

INSTANTIATE_TEST_SUITE_P(, Sweep, testing::ValuesIn(settings()), testing::PrintToStringParamName());

} // namespace
} // namespace clcl::test
