// Transfers through pinned buffers.
#include "resources/driver_spy.hpp"
#include "resources/script.hpp"

#include <algorithm>

namespace clcl::test {
namespace {

class Staging : public WithVariables {
protected:
  Staging() { set("CLCL_STAGING", "1"); }

  /// The commands must give a plain device's results on one device, and split on two.
  /// Returns what the driver did for the split.
  static DriverSpy::Counts check(std::string_view commands, std::string_view kernel,
                                 const std::string &strategy) {
    const Script script(commands);
    DriverSpy spy;
    const Context one(devices("0"));
    EXPECT_EQ(script.difference(one, script_program(one), "auto"), "");
    EXPECT_GT(spy.take().pinned_transfers, 0U);

    const Context two(devices("0,1"));
    const Program program = script_program(two);
    for (const char *schedule : {"static", "dynamic"})
      EXPECT_EQ(script.difference(two, program, schedule), "") << schedule;
    EXPECT_THAT(report_of(two, kernel).merges, testing::Contains(strategy));
    DriverSpy::Counts counts = spy.take();
    EXPECT_GT(counts.pinned_transfers, 0U);
    return counts;
  }
};

TEST_F(Staging, PinsNothingBeforeATransferNeedsIt) {
  DriverSpy spy;
  const Context context(devices("0"));
  const Buffer buffer(context, 4 << 20);
  const std::vector<int> source = indices(1 << 20);
  buffer.write(source.data(), 4096);
  EXPECT_LT(spy.take().peak_bytes, 5U << 20);
  buffer.write(source);
  EXPECT_GE(spy.take().peak_bytes, 8U << 20);
}

TEST_F(Staging, OddSizesAndOffsetsArrive) {
  DriverSpy spy;
  const Context context(devices("0"));
  const std::size_t size = (9 << 20) + 13;
  const std::vector<int> source = indices(size / 4 + 1);
  const auto *bytes = reinterpret_cast<const char *>(source.data());
  const Buffer buffer(context, size);
  std::vector<char> expected(bytes, bytes + size);
  buffer.write(expected);
  for (const std::size_t length : {(2U << 20) - 1, 2U << 20, (4U << 20) + 1, (7U << 20) + 333}) {
    const std::size_t offset = size - length - 5;
    buffer.write(bytes + 3, length, offset);
    std::copy_n(bytes + 3, length, &expected[offset]);
    std::vector<char> part(length + 2);
    buffer.read(part.data(), part.size(), offset - 1);
    EXPECT_TRUE(std::equal(part.begin(), part.end(), &expected[offset - 1])) << length;
  }
  EXPECT_GT(spy.take().pinned_transfers, 12U);
}

TEST_F(Staging, AnArrayThatKeepsTravellingIsPinnedWhereItIs) {
  set("CLCL_IN_PLACE", "0");
  DriverSpy spy;
  const Context context(devices("0"));
  const Kernel add(
      Program::from_source(context, "kernel void add(global int *v) { v[get_global_id(0)] += 1; }"),
      "add");
  std::vector<int> values(2 << 20);
  const Buffer buffer = Buffer::wrap(context, values);
  for (int round = 1; round <= 3; ++round) {
    spy.take();
    add({{values.size()}, {64}}, buffer);
    buffer.acquire();
    EXPECT_EQ(std::ranges::count(values, round), values.size());
    EXPECT_EQ(spy.take().pinned_transfers != 0, round == 1) << "staged in round " << round;
  }
}

TEST_F(Staging, AnArrayPinnedWhereItIsStreamsWithTheDirectionsInTurn) {
  set("CLCL_IN_PLACE", "0");
  DriverSpy spy;
  const Context context(devices("0"));
  const Kernel copy(Program::from_source(context, R"(
    kernel void copy(global int *to, global const int *from) {
      to[get_global_id(0)] = from[get_global_id(0)];
    })"),
                    "copy");
  std::vector<int> in(8 << 20), out(in.size());
  const Buffer from = Buffer::wrap(context, in), to = Buffer::wrap(context, out);
  std::string order;
  for (int round = 1; round <= 4; ++round) {
    from.acquire(Buffer::Use::Overwrite);
    in.front() = in.back() = round;
    spy.take();
    copy({{in.size()}, {64}}, to, from);
    to.acquire(Buffer::Use::Read);
    EXPECT_TRUE(out == in) << round;
    order = spy.take().order;
  }
  EXPECT_THAT(order, testing::MatchesRegex("(wkr){4,}"));
}

TEST_F(Staging, SlicesAndHalos) {
  check(R"(data a int 1260480 index
           data b int 1260480 all 9
           run relax 1040x1212 by 16x1 with a b 1040 1212
           set b 630000 77
           run relax 1040x1212 by 16x1 with b a 1040 1212)",
        "relax", "slice");
}

TEST_F(Staging, StridedRegions) {
  const DriverSpy::Counts counts = check(R"(data a int 1600444 index
                                            run columns 400016 by 16 with a 400111
                                            get a 1 1600000
                                            repeat 2)",
                                         "columns", "packed");
  EXPECT_GT(counts.pinned_rectangles, 0U);
}

TEST_F(Staging, Combine) {
  check(R"(data in int 65536 below 100000000
           data bins int 700001 index
           run tally 65536 by 16 with in bins 700001
           repeat 2)",
        "tally", "combine");
}

TEST_F(Staging, Diff) {
  check(R"(data in int 65536 below 100000000
           data marks int 700001 index
           run mark 65536 by 16 with in marks 700001)",
        "mark", "diff");
}

/// Arrays of 52 MiB that the host changes between launches, so that each launch is worth streaming.
class Streamed {
public:
  static constexpr int width = 1024, height = 13312, count = width * height;

  Streamed() : in_buffer(Buffer::wrap(context_, in)), out_buffer(Buffer::wrap(context_, out)) {}

  /// Launches `kernel` twice, and compares `out` with what `on_host` makes of its old contents.
  template <class OnHost, class... Arguments>
  void check(std::string_view kernel, const Range &range, OnHost on_host,
             const Arguments &...arguments) {
    for (unsigned round = 1; round <= 2; round++) {
      in_buffer.acquire(Buffer::Use::Overwrite);
      unsigned *values = in.data();
      for (unsigned i = 0; i < count; i++) values[i] = i * 2654435761U + round;
      out_buffer.acquire();
      out[count / 3] += round;
      std::vector<unsigned> expected = out;
      on_host(values, expected.data());
      spy_.take();
      Kernel(program_, kernel)(range, arguments...);
      out_buffer.acquire(Buffer::Use::Read);
      EXPECT_TRUE(out == expected) << kernel << ", round " << round;
      EXPECT_GT(spy_.take().kernels, 1U) << kernel << " was not streamed in round " << round;
    }
  }

private:
  DriverSpy spy_;
  Context context_{devices("0")};
  Program program_ = script_program(context_);

public:
  std::vector<unsigned> in = std::vector<unsigned>(count), out = in;
  Buffer in_buffer, out_buffer;
};

TEST_F(Staging, OneDeviceStreamsPieceByPiece) {
  Streamed arrays;
  constexpr int width = Streamed::width, height = Streamed::height, count = Streamed::count;
  const Buffer &in = arrays.in_buffer, &out = arrays.out_buffer;
  arrays.check(
      "relax", {{width, height}, {16, 1}},
      [](const unsigned *from, unsigned *to) {
        for (int i = width; i < count - width; i++)
          to[i] = from[i - width] + 5 * from[i] + (from[i + width] ^ from[i + 1]);
      },
      in, out, width, height);
  arrays.check(
      "tally", {{count}, {16}},
      [](const unsigned *from, unsigned *to) {
        for (int i = 0; i < count; i++) to[from[i] % 5000] += from[i];
      },
      in, out, 5000);
  arrays.check(
      "mark", {{count}, {16}},
      [](const unsigned *from, unsigned *to) {
        for (int i = 0; i < count; i++) to[from[i] % 5000] = 7 * (from[i] % 5000) + 1;
      },
      in, out, 5000);
}

} // namespace
} // namespace clcl::test
