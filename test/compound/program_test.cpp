// Building, binaries, compiling and linking, and programs that are not rewritten.
#include "fixture.hpp"

namespace clcl::test {
namespace {

using testing::HasSubstr;

void expect_advance(const Bench &bench, const cl::Program &program) {
  const cl::Buffer data = bench.buffer();
  bench.launch(program, "advance", {}, data, 7U);
  EXPECT_EQ(bench.read(data), advanced(7));
}

cl::Program reloaded(const Bench &bench, const cl::Program &program) {
  return {bench.context, {bench.device}, program.getInfo<CL_PROGRAM_BINARIES>()};
}

cl::Program compiled(const Bench &bench, const std::string &source,
                     const std::string &header = " ") {
  cl::Program program(bench.context, source);
  const cl::Program included(bench.context, header);
  const char *name = "parts/shared.h";
  EXPECT_EQ(clCompileProgram(program(), 0, nullptr, "", 1, &included(), &name, nullptr, nullptr),
            CL_SUCCESS);
  return program;
}

cl::Program linked(const Bench &bench, const std::vector<cl::Program> &inputs,
                   const char *options = "") {
  std::vector<cl_program> handles(inputs.size());
  std::ranges::transform(inputs, handles.begin(), &cl::Program::get);
  cl_int status = CL_SUCCESS;
  cl::Program program(clLinkProgram(bench.context(), 0, nullptr, options, handles.size(),
                                    handles.data(), nullptr, nullptr, &status));
  EXPECT_EQ(status, CL_SUCCESS) << program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(bench.device);
  return program;
}

TEST(Programs, ShowOnlyTheParametersThatWereWritten) {
  const Bench bench;
  cl::Kernel kernel(bench.build(advance_source), "advance");
  EXPECT_EQ(kernel.getInfo<CL_KERNEL_NUM_ARGS>(), 2U);
  EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_NAME>(1), "step");
  EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(0), "uint*");
  EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_ADDRESS_QUALIFIER>(0), CL_KERNEL_ARG_ADDRESS_GLOBAL);
  EXPECT_EQ(code_of([&] { kernel.getArgInfo<CL_KERNEL_ARG_NAME>(2); }), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(code_of([&] { kernel.setArg(2, cl_ulong4{}); }), CL_INVALID_ARG_INDEX);
  const cl::Program program = kernel.getInfo<CL_KERNEL_PROGRAM>();
  EXPECT_EQ(program.getInfo<CL_PROGRAM_KERNEL_NAMES>(), "advance");
  EXPECT_EQ(program.getInfo<CL_PROGRAM_SOURCE>(), advance_source);
}

TEST(Programs, ABinaryStillSplitsAndNeedsNoRewriter) {
  const auto binaries = Bench().build(advance_source).getInfo<CL_PROGRAM_BINARIES>();
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  const Report report = report_on([&] {
    const Bench bench;
    cl::Program program(bench.context, {bench.device}, binaries);
    program.build();
    EXPECT_EQ(program.getInfo<CL_PROGRAM_BINARIES>(), binaries);
    expect_advance(bench, program);
  });
  EXPECT_EQ(report.at("advance").split_launches, 1U);
}

TEST(Programs, AForeignOrDamagedBinaryIsRefused) {
  const Bench bench, real(0, reference_device(real_devices()));
  const auto own = bench.build(advance_source).getInfo<CL_PROGRAM_BINARIES>()[0];
  auto changed = own;
  changed[own.size() / 2] ^= 1;
  for (const auto &binary : {real.build(advance_source).getInfo<CL_PROGRAM_BINARIES>()[0],
                             changed,
                             {own.begin(), own.end() - 1},
                             {own.begin(), own.begin() + 5}}) {
    std::vector<cl_int> status;
    EXPECT_EQ(code_of([&] { cl::Program(bench.context, {bench.device}, {binary}, &status)(); }),
              CL_INVALID_BINARY);
    EXPECT_THAT(status, testing::ElementsAre(CL_INVALID_BINARY));
  }
}

TEST(Programs, ObjectsAndLibrariesLinkAndSplit) {
  const Report report = report_on([] {
    const Bench bench;
    const std::string header = R"(
      typedef struct __attribute__((aligned(8))) { uint a, b; } Pair;
      enum { ZERO = '}' - '}' };
      static constant uint zeros[] = {ZERO, ZERO};
      uint sum(Pair pair);
      static inline uint same(uint x) { return x + zeros[x % 2]; })";
    const cl::Program user = compiled(bench, R"(#include "parts/shared.h"
      #define ID get_global_id(0)
      kernel void advance(global uint *data, uint step) { data[ID] += sum((Pair){step, ID}); })",
                                      header);
    const cl::Program helper = compiled(bench, R"(#include "parts/shared.h"
      #define ID same
      uint sum(Pair pair) { return ID(pair.a) + pair.b; })",
                                        header);
    const cl::Program library = linked(bench, {helper}, "-create-library");
    EXPECT_EQ(library.getBuildInfo<CL_PROGRAM_BINARY_TYPE>(bench.device),
              CL_PROGRAM_BINARY_TYPE_LIBRARY);
    expect_advance(bench, linked(bench, {reloaded(bench, user), reloaded(bench, library)}));
  });
  EXPECT_EQ(report.at("advance").split_launches, 1U) << report.at("advance").reason;
}

TEST(Programs, ObjectsWithClashingStaticNamesRunOnOneDevice) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program user = compiled(bench, R"(
      uint other(void);
      static uint own(void) { return 3; }
      kernel void advance(global uint *data, uint step) {
        data[get_global_id(0)] += own() + other() + get_global_id(0);
      })");
    const cl::Program helper =
        compiled(bench, "static uint own(void) { return 4; } uint other(void) { return own(); }");
    expect_advance(bench, linked(bench, {user, helper}));
  });
  EXPECT_EQ(report.at("advance").split_launches, 0U);
  EXPECT_THAT(report.at("advance").reason, HasSubstr("own"));
}

TEST(Programs, TheLogPointsIntoTheSource) {
  const Bench bench;
  cl::Program program(bench.context, "kernel void k(global int *p) {\n\n  *p = MISSING;\n}");
  EXPECT_EQ(code_of([&] { program.build(); }), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(program.getBuildInfo<CL_PROGRAM_BUILD_STATUS>(bench.device), CL_BUILD_ERROR);
  EXPECT_THAT(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(bench.device),
              testing::AllOf(HasSubstr(":3:8: error"), HasSubstr("*p = MISSING;")));
  EXPECT_EQ(code_of([&] { cl::Kernel(program, "k")(); }), CL_INVALID_PROGRAM_EXECUTABLE);
  program.build("-DMISSING=1");
  const cl::Kernel kernel(program, "k");
  EXPECT_EQ(code_of([&] { program.build("-DMISSING=2"); }), CL_INVALID_OPERATION);
}

/// Runs a kernel with a parameter of each kind, and returns why it was not split.
std::string reason_for_every_parameter_kind() {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      kernel void mixed(global uint *out, constant uint *in, local uint *shared,
                      read_only image2d_t image, sampler_t sampler, uint2 k) {
        shared[get_local_id(0)] = in[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] =
            shared[get_local_id(0)] + read_imageui(image, sampler, (int2)(5, 5)).x + k.y;
      })");
    cl::Buffer parent = bench.buffer(Words(2 * item_count));
    const cl_buffer_region second_half{byte_count, byte_count};
    const cl::Buffer out = parent.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &second_half);
    cl_uint4 pixel{{20}};
    const cl::Image2D image(bench.context, CL_MEM_COPY_HOST_PTR, {CL_RGBA, CL_UNSIGNED_INT32}, 1, 1,
                            0, &pixel);
    const cl::Sampler sampler(bench.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    bench.launch(program, "mixed", {}, out, bench.buffer(advanced(1)),
                 cl::Local(group_size * sizeof(cl_uint)), image, sampler, cl_uint2{{0, 300}});
    Words expected = advanced(321);
    expected.insert(expected.begin(), item_count, 0);
    EXPECT_EQ(bench.read(parent), expected);
  });
  EXPECT_EQ(report.at("mixed").split_launches, 0U);
  return report.at("mixed").reason;
}

TEST(Programs, RunWithoutARewriter) {
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  EXPECT_THAT(reason_for_every_parameter_kind(), HasSubstr("missing"));
}

TEST(Programs, RunWhenTheRewriterFails) {
  const ScopedVariable rewriter("CLCL_REWRITER", "false");
  EXPECT_THAT(reason_for_every_parameter_kind(), HasSubstr("could not be analysed"));
}

TEST(Programs, RunWhenOnlyTheDriverUnderstandsThem) {
  const Report report = report_on([] {
    const Bench bench;
    expect_advance(bench, bench.build("#if !defined(__x86_64__) && !defined(__aarch64__) && "
                                      "!defined(__NV_CL_C_VERSION)\n#error no vendor\n#endif" +
                                      advance_source));
  });
  EXPECT_THAT(report.at("advance").reason, HasSubstr("no vendor"));
}

} // namespace
} // namespace clcl::test
