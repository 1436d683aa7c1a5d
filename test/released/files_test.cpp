// What release 0ac1d0d has stored still opens. README.md says where the files come from.
#include "exec/output/serialization.hpp"
#include "exec/programs/timing_store.hpp"
#include "exec/system/text.hpp"
#include "plan/models.hpp"
#include "support/scratch.hpp"
#include "train/measurements.hpp"

#include <gmock/gmock.h>

namespace clcl::test {
namespace {

using testing::ElementsAre;

const std::filesystem::path released = RELEASED_FILES;

std::string stored(const char *name) { return exec::read_file(released / name).value(); }

TEST(Released, ModelJudgesItsMeasurements) {
  const train::Measurements all = train::read_measurements(released / "measurements.jsonl");
  ASSERT_EQ(all.jobs.size(), 2U);
  ASSERT_EQ(all.pairs.size(), 1U);
  EXPECT_EQ(all.testbed.gpu, "NVIDIA H200");
  EXPECT_FALSE(all.pairs[0].fused.empty());

  const plan::Models models(stored("model.json"));
  for (const auto &[key, job] : all.jobs)
    EXPECT_EQ(models.cpu_over_gpu(job.facts(all.testbed)) < 1,
              train::typical(job.cpu) < train::typical(job.gpu))
        << key.first;
}

TEST(Released, TimingsAreKnownAtTheNextRun) {
  const ScratchFolder folder;
  exec::Settings settings;
  settings.cache = folder.path();
  exec::Cache(settings, exec::Cache::Kind::Timings).store("program", stored("timings.json"));
  const auto store = exec::TimingStore::open(settings, "program", 2);
  EXPECT_FALSE(store->is_new());
  EXPECT_EQ(store->used(), 3U);
  const plan::Timings &timings = store->history("k").shapes().at({40, 6, 1});
  EXPECT_EQ(timings.alone.at(1).value, 2e-8);
  EXPECT_EQ(timings.corrections.at(3).value, 1.1);
  EXPECT_EQ(timings.decisions, 7U);
}

TEST(Released, ReportKeepsItsTotals) {
  const exec::Recording report = exec::parse_report(stored("report.json"));
  EXPECT_EQ(report.devices.size(), 2U);
  EXPECT_EQ(report.bytes_moved, 8192U);
  ASSERT_EQ(report.kernels.size(), 1U);
  EXPECT_EQ(report.kernels[0].name, "advance");
  EXPECT_EQ(report.kernels[0].split_launches, 2U);
  EXPECT_THAT(report.kernels[0].groups, ElementsAre(128, 64));
  EXPECT_THAT(report.kernels[0].merges(), ElementsAre("slice"));
}

} // namespace
} // namespace clcl::test
