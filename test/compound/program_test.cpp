// Building, binaries, compiling and linking, and programs that are not rewritten.
#include "fixture.hpp"

#include <fstream>

namespace clcl::test {
namespace {

using testing::HasSubstr;

void expect_advance(const Bench &bench, const cl::Program &program, cl_uint total = 7) {
  const cl::Buffer data = bench.buffer();
  bench.launch(program, "advance", {}, data, 7U);
  EXPECT_EQ(bench.read(data), advanced(total));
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

TEST(Programs, ObjectsKeepTheirPrivateNamesAndPragmas) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program helper = compiled(bench, R"(
      #pragma pack(1)
      typedef struct { char c; int i; } Word;
      static __attribute__((overloadable)) uint own(int x) { return sizeof(Word); }
      uint other(void) { return own(0); })");
    const cl::Program user = compiled(bench, R"(
      typedef uint Word;
      struct Padded { char c; int i; };
      uint other(void);
      static __attribute__((overloadable)) uint own(float x) { return sizeof(struct Padded); }
      kernel void advance(global Word *data, uint step) {
        data[get_global_id(0)] += 10 * own(0) + other() + step + get_global_id(0);
      })");
    const cl::Program program = linked(bench, {helper, user}, "-g");
    expect_advance(bench, program, 85 + 7);
    EXPECT_EQ(cl::Kernel(program, "advance").getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(0), "Word*");
  });
  EXPECT_EQ(report.at("advance").split_launches, 1U) << report.at("advance").reason;
}

TEST(Programs, TheDriverJudgesUnusualLinkOptions) {
  const std::vector<cl::Device> devices = real_devices();
  const auto gpu = std::ranges::find(devices, CL_DEVICE_TYPE_GPU, [](const cl::Device &device) {
    return device.getInfo<CL_DEVICE_TYPE>();
  });
  // Drivers differ in this, and a GPU is the primary.
  const Bench bench, real(0, gpu != devices.end() ? *gpu : reference_device(devices));
  const auto status_on = [](const Bench &where, const char *options) {
    const cl::Program object = compiled(where, advance_source);
    cl_int status = CL_SUCCESS;
    const cl::Program program(clLinkProgram(where.context(), 0, nullptr, options, 1, &object(),
                                            nullptr, nullptr, &status));
    return status;
  };
  for (const char *options : {"-create-library -w", "-no-such-option"})
    EXPECT_EQ(status_on(bench, options), status_on(real, options)) << options;
}

TEST(Programs, OverloadsOfBuiltInsAndPragmasThatOpenAKernelSplit) {
  const Report report = report_on([] {
    const Bench bench;
    expect_advance(bench, bench.build(R"(
      typedef uint word;
      __attribute__((overloadable)) uint mad24(uint a, uint b, uint c) { return c; }
      __attribute__((overloadable)) long mul24(long a, long b) { return 0; }
      kernel void advance(global word *const data, uint word) {
      #pragma OPENCL FP_CONTRACT OFF
        const uint ulong4 = get_global_id(0);
        data[mad24(word, word, ulong4)] = mul24(ulong4, 1U) + word;
      })"));
  });
  EXPECT_EQ(report.at("advance").split_launches, 1U) << report.at("advance").reason;
}

/// Header files that make `AMOUNT` 7 in a roundabout way, until they change.
class ChangingHeaders {
public:
  ChangingHeaders() {
    folder_.write("lib/outer.h", "#pragma once\n/* first */ # include \\\n \"inner.h\"\n"
                                 "constant uint amount = AMOUNT;\n");
    folder_.write("lib/inner.h", "#include <lib/outer.h>\n#if !__has_include(\"late.h\")\n"
                                 "#define AMOUNT 7\n#endif\n");
    folder_.write("pick.h", "#include CHOICE\n#undef CHOICE\n");
    folder_.write("zero.h", "enum { zero };\n");
    folder_.write("one.h", "enum { one = 1 };\n");
    current_path(folder_.path());
  }
  ChangingHeaders(const ChangingHeaders &) = delete;
  ~ChangingHeaders() { current_path(earlier_); }

  void change() const {
    folder_.write("lib/inner.h", "#define AMOUNT 8\n");
    folder_.write("lib/late.h", "");
    folder_.write("one.h", "enum { one = 2 };\n");
    std::filesystem::remove("zero.h");
    current_path(folder_.path() / "lib");
  }

  static std::string source(const std::string &first_lines = "") {
    return first_lines + R"(
      #include "outer.h"
      #define CHOICE "zero.h"
      #include "pick.h"
      #define CHOICE "one.h"
      #include "pick.h"
      kernel void advance(global uint *data, uint step) {
        data[get_global_id(0)] += amount * one + zero + get_global_id(0);
      })";
  }
  static constexpr const char *options = "-I lib -I.";

private:
  ScratchFolder folder_;
  std::filesystem::path earlier_ = std::filesystem::current_path();
};

const std::string only_for_drivers = "#if !defined(__x86_64__) && !defined(__aarch64__) && "
                                     "!defined(__NV_CL_C_VERSION)\n#error no vendor\n#endif\n";

KernelReport link_after_headers_change(const std::string &first_lines) {
  return report_on([&] {
           const Bench bench;
           const ChangingHeaders headers;
           const cl::Program object(bench.context, ChangingHeaders::source());
           object.compile(ChangingHeaders::options);
           headers.change();
           expect_advance(bench, linked(bench, {compiled(bench, first_lines + "void idle(void) {}"),
                                                reloaded(bench, object)}));
         })
      .at("advance");
}

TEST(Programs, AnObjectKeepsItsHeaders) {
  const KernelReport kernel = link_after_headers_change("");
  EXPECT_EQ(kernel.split_launches, 1U) << kernel.reason;
}

TEST(Programs, ObjectsThatCannotBeJoinedKeepTheirHeadersAndRunOnOneDevice) {
  const KernelReport kernel = link_after_headers_change("#pragma of_some_vendor\n");
  EXPECT_EQ(kernel.split_launches, 0U);
  EXPECT_THAT(kernel.reason, HasSubstr("<source 1>:1:1: error: cannot join the sources"));
}

TEST(Programs, ABinaryThatIsNotRewrittenKeepsItsHeaders) {
  const Report report = report_on([] {
    const Bench bench;
    const ChangingHeaders headers;
    const cl::Program built =
        bench.build(ChangingHeaders::source(only_for_drivers), ChangingHeaders::options);
    headers.change();
    const cl::Program loaded = reloaded(bench, built);
    loaded.build();
    expect_advance(bench, loaded);
  });
  EXPECT_THAT(report.at("advance").reason, HasSubstr("no vendor"));
}

TEST(Programs, BinariesOfEarlierVersionsStillSplit) {
  const Report report = report_on([] {
    const Bench bench;
    const auto load = [&](const char *name) {
      std::ifstream file(std::filesystem::path(RELEASED_BINARIES) / name, std::ios::binary);
      return cl::Program(bench.context, {bench.device}, {{std::istreambuf_iterator(file), {}}});
    };
    for (const char *name : {"executable", "executable-with-json-2"}) {
      const cl::Program executable = load(name);
      executable.build();
      expect_advance(bench, executable);
    }
    expect_advance(bench, linked(bench, {load("library")}));
  });
  EXPECT_EQ(report.at("advance").split_launches, 3U) << report.at("advance").reason;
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
    expect_advance(bench, bench.build(only_for_drivers + advance_source));
  });
  EXPECT_THAT(report.at("advance").reason, HasSubstr("no vendor"));
}

} // namespace
} // namespace clcl::test
