#include "plan/tuning.hpp"
#include "plan/variants.hpp"

#include <cmath>
#include <functional>
#include <gtest/gtest.h>
#include <set>

namespace clcl::plan {
namespace {

constexpr unsigned pointer = Facts::parameters, width = pointer + 1, step = pointer + 2;

/// A program with one kernel, whose variants are built at once.
struct Runs {
  /// Launches the kernel with the `step` and the `width` that the functions give for each launch.
  /// Returns how many launches ran a variant.
  int run(
      int launches, const std::function<std::uint64_t(int)> &step_of,
      const std::function<std::uint64_t(int)> &width_of = [](int) { return 640; }) {
    history = VariantHistory(history.stored());
    built.clear();
    int specialized = 0;
    for (int i = 0; i < launches; ++i) {
      Facts facts;
      facts.set(pointer, 1), facts.set(width, width_of(i)), facts.set(step, step_of(i));
      Variant *variant = history.fit(facts, 1, outlook);
      const bool general = variant == nullptr || variant->state == Variant::State::Rejected ||
                           next_trial(*variant) == Trial::TimeGeneral;
      if (variant != nullptr) built.insert(variant->id);
      EXPECT_TRUE(variant == nullptr || facts.implies(variant->assumed));
      history.add_time(variant != nullptr ? variant->id : 0, general,
                       seconds * std::pow(drift, i) / (general ? 1 : speedup), outlook.gpu);
      specialized += general ? 0 : 1;
    }
    return specialized;
  }
  const Variant &last() const { return history.variants().at(history.variants().size() - 1); }

  double seconds = 0.01, speedup = 2, drift = 1;
  Outlook outlook{.build_seconds = 0.25, .gpu = true};
  VariantHistory history = {};
  std::set<std::uint64_t> built = {};
};

std::uint64_t same(int) { return 7; }
std::uint64_t rising(int launch) { return launch; }

TEST(Variants, AreBuiltOnceTheKernelHasRunLongEnough) {
  EXPECT_EQ(Runs().run(90, same), 0);
  Runs longer;
  EXPECT_GT(longer.run(300, same), 180);
  EXPECT_EQ(longer.last().state, Variant::State::Kept);
  EXPECT_DOUBLE_EQ(longer.last().speedup(), 2);
  EXPECT_EQ(longer.run(1, same), 1);
}

TEST(Variants, AreEarnedAsSoonFromASampleOfTheLaunches) {
  Runs runs;
  Facts facts;
  facts.set(pointer, 1);
  runs.history.add_time(0, true, runs.seconds, true);
  EXPECT_EQ(runs.history.fit(facts, 1, runs.outlook, 90), nullptr);
  EXPECT_NE(runs.history.fit(facts, 1, runs.outlook, 17), nullptr);
}

TEST(Variants, AreNeverBuiltForLaunchesThatAreAllOverhead) {
  Runs brief{.seconds = 5e-6, .outlook = {0.1, true, true}};
  EXPECT_EQ(brief.run(200'000, same) + brief.run(10, same), 0);
}

TEST(Variants, AreRejectedUnlessFasterEvenIfTheWorkShrinks) {
  for (const double speedup : {0.5, 1.0}) {
    Runs runs{.seconds = 0.2, .speedup = speedup, .drift = 0.995};
    EXPECT_LE(runs.run(300, same), int(tuning.variant_samples));
    EXPECT_EQ(runs.last().state, Variant::State::Rejected);
    EXPECT_EQ(runs.run(300, same), 0);
  }
}

TEST(Variants, HaveToGainMoreOnACpu) {
  for (const bool gpu : {false, true}) {
    Runs runs{.seconds = 0.2, .speedup = 1.1, .outlook = {0.25, gpu}};
    runs.run(100, same);
    EXPECT_EQ(runs.last().state, gpu ? Variant::State::Kept : Variant::State::Rejected);
  }
}

TEST(Variants, AssumeOnlyValuesThatHaveBeenKept) {
  Runs runs;
  runs.run(5000, rising, [](int launch) { return launch < 3 ? 1 : 640; });
  EXPECT_EQ(runs.built.size(), 1U);
  EXPECT_TRUE(runs.last().assumed.has(pointer) && runs.last().assumed.has(width));
  EXPECT_FALSE(runs.last().assumed.has(step));
}

TEST(Variants, AreBoundedAndThoseOfEarlierRunsMakeWay) {
  Runs runs;
  runs.run(100'000, [](int launch) { return launch / 1000; });
  EXPECT_LE(runs.built.size(), tuning.most_variants);
  EXPECT_GT(runs.run(1000, same, [](int) { return 1; }), 800);
  EXPECT_LE(runs.history.variants().size(), tuning.most_variants);
}

TEST(Variants, ComeInALaterRunForABriefKernelOnlyIfItPromisesMuch) {
  for (const bool accumulates : {false, true}) {
    Runs runs{.seconds = 1e-3, .outlook = {0.25, true, accumulates}};
    EXPECT_EQ(runs.run(1, same), 0);
    EXPECT_EQ(runs.run(1, same), accumulates ? 1 : 0);
  }
}

TEST(Variants, DoNotAssumeAValueThatChangesFromRunToRun) {
  Runs runs{.seconds = 0.1};
  for (const int run : {0, 1, 2, 3})
    EXPECT_EQ(runs.run(1, [&](int) { return run; }), run >= 2 ? 1 : 0);
  EXPECT_EQ(runs.history.variants().size(), 1U);
}

TEST(Variants, RegroupToUseAndFillAllComputeUnits) {
  EXPECT_EQ(regroup({256, 1, 1}, {16, 1, 1}, 132, 32), (Index3{32, 1, 1}));
  EXPECT_EQ(regroup({32, 8, 1}, {8, 8, 1}, 132, 32), (Index3{32, 2, 1}));
  EXPECT_EQ(regroup({32, 8, 1}, {64, 64, 1}, 132, 32), (Index3{32, 8, 1}));
  EXPECT_EQ(regroup({1, 1, 1}, {1 << 20, 1, 1}, 132, 32), (Index3{128, 1, 1}));
  EXPECT_EQ(regroup({1, 1, 1}, {1'000'002, 1, 1}, 132, 32), (Index3{2, 1, 1}));
}

} // namespace
} // namespace clcl::plan
