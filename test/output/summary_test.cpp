#include "exec/output/summary.hpp"
#include "sample.hpp"

#include <gmock/gmock.h>

namespace clcl::test {
namespace {

using exec::summary_text;
using testing::HasSubstr;
using testing::Not;

TEST(Summary, IsAnAlignedTable) {
  exec::Recording recording = sample_recording();
  recording.kernel("blur").choice = "both devices pay";
  EXPECT_EQ(summary_text(recording, false),
            "clcl: ~2.60 ms in kernels, 720 us in transfers, 340 ms in builds\n"
            "  103 launches of 2 kernels, 3 split, 12.0 KiB moved\n"
            "  dev 0: Big GPU\n"
            "  dev 1: Small CPU\n"
            "  kernel     split  dev 0  dev 1     time     moved  merges\n"
            "  blur      3 of 3    75%    25%  2.10 ms  12.0 KiB  slice\n"
            "    auto: both devices pay\n"
            "  tally   0 of 100   100%      -  ~500 us       0 B\n"
            "    not split: it prints\n"
            "  ~ estimated from the launches that were timed\n");
}

TEST(Summary, SaysHowFarAProgramWithoutLaunchesGot) {
  exec::Recording recording;
  EXPECT_THAT(summary_text(recording, true), HasSubstr("made no context"));
  recording.devices.resize(1);
  EXPECT_THAT(summary_text(recording, true), HasSubstr("built nothing"));
  recording.kernel("unused");
  recording.build_time = 5'000'000;
  EXPECT_EQ(summary_text(recording, true),
            "clcl: no kernel was launched; 0 s in transfers, 5.00 ms in builds\n");
}

TEST(Summary, ListsRefusalsWithQueriesLast) {
  exec::Recording recording = sample_recording();
  recording.refusals = {{"clGetDeviceInfo", "CL_INVALID_VALUE", 3},
                        {"clGetDeviceIDs", "CL_DEVICE_NOT_FOUND", 1}};
  recording.add_totals(exec::Recording(recording));
  EXPECT_THAT(summary_text(recording, false),
              HasSubstr("in builds\n"
                        "  refused a device: clGetDeviceIDs returned CL_DEVICE_NOT_FOUND, 2 times\n"
                        "  refused a call: clGetDeviceInfo returned CL_INVALID_VALUE, 6 times\n"));
}

TEST(Summary, CountsOverlappingWorkOnceAndNamesWhatWasNotTimed) {
  using Kind = exec::Activity::Kind;
  exec::Recorder recorder(false);
  recorder.with([](exec::Recording &all) { all.kernel("k").launches = 1; });
  recorder.add({Kind::Build, {}, 0, {200, 500}});
  recorder.add({Kind::Build, {}, 1, {100, 600}});
  recorder.add_build_time({700, 800});
  recorder.add_build_time({10, 20});
  recorder.add({Kind::Upload, {}, 0, {100, 130}, 8});
  recorder.add({Kind::Merge, {}, {}, {120, 150}, 8});
  recorder.add({Kind::Download, {}, 0, {}, 2048});
  EXPECT_THAT(
      recorder.with([](exec::Recording &all) { return summary_text(all, false); }),
      AllOf(HasSubstr(">50 ns in transfers, 610 ns in builds"), HasSubstr("> without 2.00 KiB")));
}

TEST(Summary, SaysNothingOfSplittingInAProfile) {
  exec::Recording recording = sample_recording();
  recording.profiled = true;
  EXPECT_THAT(summary_text(recording, false), AllOf(HasSubstr("tally"), Not(HasSubstr("split"))));
}

TEST(Summary, GivesTheVerdictOfVerification) {
  exec::Recording recording = sample_recording();
  EXPECT_THAT(summary_text(recording, true), HasSubstr("nothing was verified"));
  recording.kernel("blur").verified_launches = 3;
  EXPECT_THAT(summary_text(recording, true), HasSubstr("3 split launches agreed"));
  recording.kernel("blur").mismatches = 1;
  EXPECT_THAT(summary_text(recording, true),
              AllOf(HasSubstr("FAILED: 1 of 3"), HasSubstr("MISMATCH in 1 of 3")));
}

TEST(Summary, KeepsTheSlowestKernelsAndThoseThatDiffered) {
  exec::Recording recording;
  for (int i = 0; i < 300; ++i) {
    exec::KernelRecord &kernel = recording.kernel("k" + std::to_string(i) + "_");
    kernel.launches = kernel.timed_launches = 1;
    kernel.timed = i;
  }
  recording.kernel("k5_").mismatches = 1;
  EXPECT_THAT(summary_text(recording, false),
              AllOf(HasSubstr("k299_"), HasSubstr("k288_"), Not(HasSubstr("k287_")),
                    HasSubstr("k5_"), HasSubstr("and 287 more kernels")));
}

TEST(Summary, LetsNoControlCharacterThrough) {
  exec::Recording recording = sample_recording(hostile_name, 1, hostile_name + "\r\nGröße");
  recording.kernel("tally").reason = recording.kernel("tally").choice = hostile_name;
  const std::string text = summary_text(recording, false);
  EXPECT_THAT(text, HasSubstr("'\\??[2J????Größe"));
  for (const char *bad : {"\x1B", "\r", "\xC2\x9B", "\xFF", "\xE2\x80\xA8"})
    EXPECT_THAT(text, Not(HasSubstr(bad)));
}

} // namespace
} // namespace clcl::test
