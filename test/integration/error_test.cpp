// A mistake gets OpenCL's code for it and a message that names the cause, and loses no data.
#include "fixture.hpp"
#include "kernels.clcl.h"

namespace clcl::test {
namespace {

class Errors : public WithKernels {
protected:
  void TearDown() override {
    add(range, values, 0);
    EXPECT_EQ(read_ints(values), indices(48));
  }

  static auto mentions(const std::string &word) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(word));
  }
  auto launching(const Range &other) const {
    return [this, other] { add(other, values, 1); };
  }
  auto launching(const Schedule &schedule) const {
    return [this, schedule] { add.with(schedule)(range, values, 1); };
  }

  const Range range{{48}, {group}};
  const Buffer values{context, indices(48)};
  const Kernel add = kernel("add");
};

TEST_F(Errors, UnknownKernel) {
  EXPECT_THAT([&] { Kernel(program, "subtract"); }, fails_with(CL_INVALID_KERNEL_NAME, "subtract"));
}

TEST_F(Errors, ArgumentCount) {
  EXPECT_THAT([&] { add(range, values); }, fails_with(CL_INVALID_KERNEL_ARGS, "add", "2", "1"));
  EXPECT_THAT([&] { add(range, values, 1, 1); }, fails_with(CL_INVALID_KERNEL_ARGS, "2", "3"));
}

TEST_F(Errors, ArgumentSize) {
  EXPECT_THAT([&] { add(range, values, 1.0); },
              fails_with(CL_INVALID_ARG_SIZE, "amount", "4", "8"));
}

TEST_F(Errors, ArgumentKind) {
  EXPECT_THAT([&] { add(range, cl_long{1}, 1); }, mentions("values"));
  EXPECT_THAT([&] { add(range, Local{16}, 1); }, mentions("values"));
  EXPECT_THAT([&] { add(range, values, values); }, mentions("amount"));
  EXPECT_THAT([&] { add(range, values, Local{4}); }, mentions("amount"));
  EXPECT_THAT([&] { kernel("reverse_groups")(range, values, values); }, mentions("scratch"));
  EXPECT_THAT([&] { kernel("reverse_groups")(range, values, Local{0}); }, mentions("scratch"));
}

TEST_F(Errors, ABufferOfAnotherContext) {
  const Buffer foreign(Context(), indices(48));
  EXPECT_THAT([&] { add(range, foreign, 1); }, mentions("context"));
}

TEST_F(Errors, Dimensions) {
  EXPECT_THAT(launching(Range{}), fails_with(CL_INVALID_WORK_DIMENSION, "dimension"));
  EXPECT_THAT(launching(Range{{1, 1, 1, 1}}), fails_with(CL_INVALID_WORK_DIMENSION, "dimension"));
  EXPECT_THAT(launching({{48}, {4, 1}}), mentions("local"));
  EXPECT_THAT(launching({{48}, {4}, {0, 0}}), mentions("offset"));
}

TEST_F(Errors, GroupSize) {
  EXPECT_THAT(launching({{48}, {5}}), fails_with(CL_INVALID_WORK_GROUP_SIZE, "48", "5"));
  EXPECT_THAT(launching({{1 << 20}, {1 << 20}}), mentions("1048576"));
  const auto against_the_attribute = [&] {
    kernel("reverse_groups")({{48}, {8}}, values, Local{32});
  };
  EXPECT_THAT(against_the_attribute, fails_with(CL_INVALID_WORK_GROUP_SIZE, "4"));
}

TEST_F(Errors, BytesOutsideABuffer) {
  int two[2] = {};
  EXPECT_THAT([&] { values.read(two, 8, 188); }, fails_with(CL_INVALID_VALUE, "188", "192"));
  EXPECT_THAT([&] { values.write(two, 8, SIZE_MAX - 3); }, fails_with(CL_INVALID_VALUE, "192"));
  EXPECT_THAT([&] { values.slice(100, 100); }, fails_with(CL_INVALID_VALUE, "100", "192"));
  EXPECT_THAT([&] { Buffer(context, 0); }, fails_with(CL_INVALID_BUFFER_SIZE, "buffer"));
}

TEST_F(Errors, ScheduleText) {
  EXPECT_THAT([] { Schedule("fastest"); }, fails_with(CL_INVALID_VALUE, "fastest", "guided"));
  EXPECT_THAT([] { Schedule("dynamic,0"); }, mentions("'0'"));
  EXPECT_THAT([] { Schedule("static,many"); }, mentions("many"));
}

TEST_F(Errors, Weights) {
  for (const auto &weights : {std::vector(device_count + 1, 1.0), std::vector(device_count, -1.0),
                              std::vector(device_count, 0.0)})
    EXPECT_THAT([&] { launching(Schedule::weighted(weights))(); }, mentions("weight"));
}

TEST_F(Errors, ChunksThatDoNotFitTheLaunch) {
  const auto fixed = [](const std::vector<Chunk> &chunks) {
    return Schedule::custom([chunks](std::uint64_t, std::size_t) { return chunks; });
  };
  EXPECT_THAT(launching(fixed({{5}, {6}})), mentions("12"));
  EXPECT_THAT(launching(fixed({{6}, {7}})), mentions("12"));
  EXPECT_THAT(launching(fixed({{6, 0}, {6, 99}})), mentions("99"));
}

TEST_F(Errors, DeviceList) {
  EXPECT_THAT([] { devices("0,99"); }, mentions("99"));
  EXPECT_THAT([] { devices("quantum"); }, mentions("quantum"));
  EXPECT_THAT([] { Context(std::vector<Device>()); }, mentions("device"));
}

TEST_F(Errors, MetadataOfAnotherSource) {
  const std::string edited = kernels_cl.text + std::string("kernel void extra() {}\n");
  for (const ClclSource &source :
       {ClclSource{edited.c_str(), kernels_cl.metadata}, ClclSource{kernels_cl.text, "{\"vers"},
        ClclSource{kernels_cl.text, "{\"version\": 1}"}})
    EXPECT_THAT([&] { Program(context, source); }, mentions("metadata"));
}

} // namespace
} // namespace clcl::test
