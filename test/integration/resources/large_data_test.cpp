// Data larger than a device, on three devices with a cap on their memory.
#include "resources/driver_spy.hpp"
#include "resources/script.hpp"

namespace clcl::test {
namespace {

class LargeData : public WithVariables {
protected:
  static constexpr std::uint64_t cap = 32 << 10;

  LargeData() { set("CLCL_DEVICE_MEMORY", std::to_string(cap)); }

  /// The commands must give a plain device's results within the cap. On three devices, the static
  /// schedule must split `kernel` with `strategy`.
  static void check(std::string_view commands, std::string_view kernel,
                    const std::string &strategy) {
    const Script script(commands);
    DriverSpy spy;
    for (const std::string list : {"0", "0,1,2"}) {
      const Context context(devices(list));
      const Program program = script_program(context);
      for (const std::string schedule : {"static", "dynamic", "auto"}) {
        SCOPED_TRACE(testing::Message() << schedule << " on devices " << list);
        EXPECT_EQ(script.difference(context, program, schedule), "");
        EXPECT_THAT(spy.take().peak_bytes, testing::AllOf(testing::Gt(0U), testing::Le(cap)));
        if (list == "0" || schedule != "static") continue;
        const KernelReport report = report_of(context, kernel);
        EXPECT_THAT(report.groups, testing::Each(testing::Gt(0U)));
        EXPECT_THAT(report.merges, testing::Contains(strategy));
      }
    }
  }
};

TEST_F(LargeData, AStencilCarriesItsHalosThroughTheRounds) {
  check(R"(data a int 51200 below 1000
           data b int 51200 all 9
           run relax 256x200 by 16x1 with a b 256 200
           set b 25000 77
           get b 100 40000
           run relax 256x200 by 16x1 with b a 256 200
           repeat 2)",
        "relax", "slice");
}

TEST_F(LargeData, UpdatesInPlaceMixWithCopiesAndWrites) {
  check(R"(data a int 49168 below 1000
           data b int 49168 index
           data table int 16 shuffled
           run mix_in 49168 by 16 with a b table
           copy a 3 b 20001 29000
           run mix_in 40000 by 16 from 777 with b b table
           set table 5 123
           copy b 0 b 30000 10000
           repeat 2)",
        "mix_in", "slice");
}

TEST_F(LargeData, SubBuffersShareTheirParentsWindow) {
  check(R"(data all int 65536 below 1000
           data other int 65536 index
           view late all 20480 40960
           view next all 21504 1024
           view part other 1024 40960
           view table other 64512 16
           data small int 16 index
           run mix_in 40960 by 16 with late part small
           run mix_in 1024 by 16 with next late table
           run mix_in 40960 by 16 with part late small
           get late 5 30000)",
        "mix_in", "slice");
}

TEST_F(LargeData, StridedWritesArePacked) {
  check(R"(data a int 8704 index
           run columns 2048 by 16 with a 2048
           repeat 2)",
        "columns", "packed");
}

TEST_F(LargeData, AtomicsAreCountedOnce) {
  check(R"(data in int 65536 below 100000
           data bins int 1000 index
           run tally 65536 by 16 with in bins 1000
           get bins 10 10
           repeat 2)",
        "tally", "combine");
}

TEST_F(LargeData, ScatteredStoresSurviveLaterRounds) {
  check(R"(data in int 32768 index
           data marks int 5000 all 2
           set in 32000 5999
           run mark 32768 by 16 with in marks 4000)",
        "mark", "diff");
}

TEST_F(LargeData, BuffersThatFitOneByOneEvictEachOther) {
  std::ostringstream commands;
  commands << "data table int 16 index\n";
  for (int i = 0; i < 9; i++) commands << "data b" << i << " int 3072 shuffled\n";
  for (int i = 0; i < 18; i++)
    commands << "run mix_in 3072 by 16 with b" << i % 9 << " b" << (4 * i + 1) % 9 << " table\n"
             << "run never_split 3072 by 16 with b" << (2 * i) % 9 << "\n"
             << "copy b" << (i + 7) % 9 << " 0 b" << (i + 2) % 9 << " 1000 2000\n";
  check(commands.str(), "mix_in", "slice");
}

TEST_F(LargeData, RoundsFillTheMemoryAndReuseIt) {
  DriverSpy spy;
  const Context context(devices("0"));
  const Kernel mix_in(script_program(context), "mix_in");
  const std::size_t count = 9 * cap / 2 / sizeof(int);
  const Buffer a(context, indices(count)), b(context, indices(count)), table(context, indices(16));
  spy.take();
  mix_in({{count}, {16}}, a, b, table);
  const DriverSpy::Counts counts = spy.take();
  EXPECT_EQ(counts.kernels, 10U);
  EXPECT_LE(counts.allocations, 6U);
}

TEST_F(LargeData, WhatCannotFitIsAnErrorThatLosesNothing) {
  for (const char *list : {"0", "0,1,2"})
    for (const char *schedule : {"static", "auto"}) {
      set("CLCL_SCHEDULE", schedule);
      const Context context(devices(list));
      const Program program = script_program(context);
      const int count = 16384;
      const Buffer in(context, indices(count)), out(context, std::vector<int>(count));
      const Buffer table(context, std::vector<int>(16));
      const Range all{{count}, {16}};
      Kernel(program, "mix_in")(all, out, in, table);

      EXPECT_THAT([&] { Kernel(program, "mark")(all, in, out, count); },
                  fails_with(CL_MEM_OBJECT_ALLOCATION_FAILURE, "kernel 'mark'", "32768 bytes",
                             "a single work-group", "65536 of them in 'marks'"));
      EXPECT_THAT([&] { Kernel(program, "never_split")(all, out); },
                  fails_with(CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot be split", "volatile"));
      EXPECT_EQ(read_ints(out), indices(count));
      Kernel(program, "mix_in")(all, out, in, table);
      EXPECT_EQ(read_ints(out).back(), 4 * (count - 1));
    }
}

} // namespace
} // namespace clcl::test
