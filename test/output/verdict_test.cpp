// What `clcl compare` concludes from given times.
#include "clcl/compare/results.hpp"
#include "sample.hpp"

#include <gmock/gmock.h>

namespace clcl::test {
namespace {

using compare::Feature;
using compare::Outcome;
using testing::HasSubstr;
using testing::Not;

compare::Series series(std::initializer_list<int> milliseconds) {
  compare::Series made;
  for (const exec::Time time : milliseconds)
    made.runs.push_back({time * 1'000'000, 0, sample_recording()});
  return made;
}

compare::Results twice_as_fast() {
  return {.command = {"./app", "x"},
          .plain = {series({3000, 3100}), series({1990, 2000, 2010})},
          .clcl = {series({4000, 4100}), series({1010, 990, 1000})}};
}

TEST(Comparison, SeesOnlyDifferencesBeyondTheSpread) {
  EXPECT_EQ(judge(series({100, 101, 102}), series({50, 51, 90})), Outcome::Faster);
  EXPECT_EQ(judge(series({100, 101, 102}), series({110, 111, 112})), Outcome::Slower);
  EXPECT_EQ(judge(series({100, 101, 102}), series({50, 51, 100})), Outcome::Same);
  EXPECT_EQ(judge(series({100, 101, 130}), series({70, 98, 99})), Outcome::Same);
  EXPECT_EQ(judge(series({1000, 1000}), series({990, 990})), Outcome::Same);
  EXPECT_EQ(judge(series({100, 101, 102}), series({50, 51, 52, 53, 54, 55, 300})), Outcome::Faster);
  EXPECT_EQ(judge(series({100}), series({10})), Outcome::Unknown);
  EXPECT_EQ(series({40, 10, 20, 90}).median(), 30'000'000);
}

TEST(Comparison, GivesAVerdictForWarmAndForCold) {
  EXPECT_THAT(
      results_text(twice_as_fast()),
      AllOf(HasSubstr("2.00 s (1.99 s to 2.01 s)"),
            HasSubstr("Verdict: under clcl, 2.00x faster when warm; 1.33x slower when cold.\n"),
            HasSubstr("kernel tally, ~500 us: 100 of 100 launches on one device\n    it prints")));
}

TEST(Comparison, ClaimsOnlyGainsThatItMeasured) {
  compare::Results results = twice_as_fast();
  EXPECT_THAT(results_text(results), HasSubstr("not measured (3 of 103 launches split)"));
  results.ablations = {{Feature::Specializing, series({995, 1005, 1015})},
                       {Feature::Splitting, series({2100, 2105, 2110})}};
  EXPECT_THAT(results_text(results),
              AllOf(HasSubstr("splitting     saved 1.10 s"), HasSubstr("the rest      cost 105 ms"),
                    HasSubstr("specialising  no difference beyond the spread")));
  results.ablations[1].warm.runs[0].status = 1;
  EXPECT_FALSE(results.gain(Feature::Splitting));
  EXPECT_EQ(results.remaining_gain().saved, 995'000'000);
}

TEST(Comparison, GivesNoVerdictIfBothSidesUseClcl) {
  compare::Results results = twice_as_fast();
  results.plain_uses_clcl = true;
  EXPECT_THAT(results_text(results),
              AllOf(HasSubstr("Verdict: none"), Not(HasSubstr("What was gained"))));
  EXPECT_THAT(results_json(results), Not(HasSubstr("faster")));
}

TEST(Comparison, DoesNotCallACrashFast) {
  compare::Results results = twice_as_fast();
  results.clcl.warm.runs[0].status = -11;
  EXPECT_THAT(results_text(results), AllOf(HasSubstr("Verdict: none"), HasSubstr("signal 11"),
                                           Not(HasSubstr("faster")), Not(HasSubstr("saved"))));
  EXPECT_FALSE(results.succeeded());
}

} // namespace
} // namespace clcl::test
