#include "plan/models.hpp"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

const metadata::Kernel computing{.counts = {.instructions = 20,
                                            .loads = 1,
                                            .stores = 1,
                                            .conditional_branches = 1,
                                            .int_operations = 4,
                                            .float_operations = 8,
                                            .logic_operations = 1,
                                            .math_functions = 2}};
const metadata::Kernel copying{
    .counts = {.instructions = 8, .loads = 2, .stores = 1, .atomic_operations = 1, .barriers = 2}};

JobFacts job_of(const metadata::Kernel &kernel, std::uint64_t groups, std::uint64_t local = 64) {
  return {kernel, {1, {groups, 1, 1}, {local, 1, 1}}, 32, 768 * groups, 256 * groups, 1 << 20};
}

float feature_named(const std::vector<Feature> &features, std::string_view name) {
  return features.at(std::ranges::find(features, name, &Feature::name) - features.begin()).value;
}

const std::string sound_model = R"({"version": 1,
  "affinity": {"nodes": [{"feature": "global_size", "threshold": 128, "at_most": 1, "above": 2},
                         {"class": "cpu", "ratio": 0.5}, {"class": "gpu", "ratio": 7}]},
  "fusion": {"mixes": [[1, 4], [1, 2], [3, 4]],
             "nodes": [{"feature": "log_groups", "threshold": 8, "at_most": 1, "above": 4},
                       {"feature": "mix_mismatch", "threshold": 0.1, "at_most": 2, "above": 3},
                       {"class": "fuse", "ratio": 0.6}, {"class": "fuse", "ratio": 0.9},
                       {"class": "separate", "ratio": 1}]}})";

/// The complaint about the sound model with one change.
std::string complaint_after(std::string_view from, std::string_view to) {
  std::string text = sound_model;
  try {
    const Models models(text.replace(text.find(from), from.size(), to));
  } catch (const std::invalid_argument &error) {
    return error.what();
  }
  return "";
}

TEST(Features, DescribeOneJob) {
  const auto features = affinity_features(job_of(computing, 16));
  EXPECT_FLOAT_EQ(feature_named(features, "compute_ratio"), 0.75);
  EXPECT_FLOAT_EQ(feature_named(features, "memory_ratio"), 0.1);
  EXPECT_FLOAT_EQ(feature_named(features, "branch_ratio"), 0.05);
  EXPECT_FLOAT_EQ(feature_named(features, "data_size"), 1.0 / 64);
  EXPECT_FLOAT_EQ(feature_named(features, "global_size"), 1024);
  EXPECT_FLOAT_EQ(feature_named(features, "local_size"), 64);
  EXPECT_FLOAT_EQ(feature_named(features, "log_work_per_byte"), 1);
}

TEST(Features, WeighAPairByItsMix) {
  const auto features = fusion_features(job_of(computing, 1, 192), job_of(copying, 3), {1, 4});
  EXPECT_FLOAT_EQ(feature_named(features, "memory_ratio"), 0.25 * 0.1 + 0.75 * 0.5);
  EXPECT_FLOAT_EQ(feature_named(features, "barrier_ratio"), 0.75 * 0.25);
  EXPECT_FLOAT_EQ(feature_named(features, "second_data_share"), 0.75);
  EXPECT_FLOAT_EQ(feature_named(features, "first_global_share"), 0.5);
  EXPECT_FLOAT_EQ(feature_named(features, "first_local_share"), 0.75);
  EXPECT_FLOAT_EQ(feature_named(features, "mix_mismatch"), 0);
}

TEST(Features, StayFiniteAtTheExtremes) {
  const metadata::Kernel uncounted;
  const JobFacts empty{uncounted};
  const JobFacts vast{computing, {3, {1ULL << 60, 1ULL << 60, 1ULL << 60}}, 1e300, ~0ULL, ~0ULL, 1};
  for (const auto &features : {affinity_features(empty), affinity_features(vast),
                               fusion_features(empty, empty, {}), fusion_features(vast, empty, {})})
    for (const Feature &feature : features)
      EXPECT_TRUE(std::isfinite(feature.value)) << feature.name;
}

TEST(Models, AnswerFromTheirLeaves) {
  const Models models(sound_model);
  EXPECT_EQ(models.cpu_over_gpu(job_of(copying, 2)), 0.5);
  EXPECT_EQ(models.cpu_over_gpu(job_of(copying, 3)), 7);
  EXPECT_EQ(models.fusion(job_of(copying, 30), job_of(copying, 10)), (Mix{3, 4}));
  EXPECT_EQ(models.fusion(job_of(copying, 10), job_of(copying, 10)), (Mix{1, 2}));
  EXPECT_EQ(models.fusion(job_of(copying, 300), job_of(copying, 10)), std::nullopt);
}

TEST(Models, NameTheirDefects) {
  const std::array<std::string_view, 3> cases[] = {
      {"\"version\": 1", "\"version\": 2", "it has version 2"},
      {"\"at_most\": 1", "\"at_most\": 0", "node 0 of the affinity tree has a child that does not"},
      {"\"above\": 3", "\"above\": 0", "node 1 of the fusion tree has a child that does not come"},
      {"\"above\": 2", "\"above\": 3", "does not exist"},
      {"\"above\": 2", "\"above\": -1", "does not exist"},
      {"global_size", "mix_mismatch", "unknown feature 'mix_mismatch'"},
      {"0.5", "2", "contradicts"},
      {"0.5", "0", "not positive"},
      {"[3, 4]", "[4, 4]", "a mix is not"},
      {"[3, 4]", "[3, 4294967300]", "a mix is not"},
      {"\"nodes\"", "\"nodes\": [], \"other\"", "no nodes"},
      {"128", "\"many\"", "must be number"},
      {"\"fusion\"", "\"fission\"", "'fusion' not found"},
      {"]}}", "", "parse error"}};
  for (const auto &[from, to, complaint] : cases)
    EXPECT_NE(complaint_after(from, to).find(complaint), std::string::npos)
        << to << ": " << complaint_after(from, to);
}

} // namespace
} // namespace clcl::plan
