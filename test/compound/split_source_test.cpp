// Programs that run clcl-rewrite in their own build, and pass what it wrote as their source.
#include "fixture.hpp"

#include <fstream>
#include <regex>

namespace clcl::test {
namespace {

using testing::HasSubstr;

std::string text_of(const std::filesystem::path &path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

/// What `clcl-rewrite FLAGS kernel.cl` writes.
std::string split_text(const std::string &source, const std::string &flags = "") {
  const ScratchFolder folder;
  folder.write("kernel.cl", source);
  const ScopedVariable here("HERE", folder.path()), tool("TOOL", program_folder() / "clcl-rewrite");
  const std::string command = R"(cd "$HERE" && "$TOOL" )" + flags + " kernel.cl -o kernel.split.cl";
  if (std::system(command.c_str()) != 0) throw std::runtime_error(command + " failed");
  return text_of(folder.path() / "kernel.split.cl");
}

const std::string &split_advance() {
  static const std::string text = split_text(advance_source);
  return text;
}

/// `advance`, with macros that only the rewriter's options leave harmless.
const std::string &split_with_macros() {
  static const std::string text = split_text(R"(
    #ifndef BIAS
    #define BIAS 0
    #endif
    #if __OPENCL_C_VERSION__ >= 200 || defined(__FAST_RELAXED_MATH__)
    #define LATER 1
    #else
    #define LATER 0
    #endif
    kernel void advance(global uint *data, uint step) {
      data[get_global_id(0)] += SCALE(step) + ONE - 1 + BIAS + LATER + get_global_id(0);
    })",
                                             "-DONE '-DSCALE(x)=1 * x' -DUNUSED=1");
  return text;
}

std::string replaced(const std::string &text, const char *pattern, const char *replacement) {
  std::string result = std::regex_replace(text, std::regex(pattern), replacement);
  if (result == text) throw std::runtime_error(std::string(pattern) + " is not in the text");
  return result;
}

using Maker = std::function<cl::Program(const Bench &)>;

Maker built(const std::string &source, const char *options = nullptr) {
  return [=](const Bench &bench) { return bench.build(source, options); };
}

cl::Program object_of(const Bench &bench, const std::string &source) {
  cl::Program object(bench.context, source);
  object.compile();
  return object;
}

/// Launches `advance` with its original arguments, with no rewriter at hand.
KernelReport expect_split(const Maker &make) {
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  KernelReport kernel = report_on([&] {
                          const Bench bench;
                          const cl::Buffer data = bench.buffer();
                          bench.launch(make(bench), "advance", {}, data, 7U);
                          EXPECT_EQ(bench.read(data), advanced(7));
                        }).at("advance");
  EXPECT_EQ(kernel.split_launches, 1U) << kernel.reason;
  return kernel;
}

/// Launches `advance` twice with its original arguments, which has to fail. Returns what clcl says.
std::string refusal_of(const Maker &make) {
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  const Bench bench;
  const cl::Buffer data = bench.buffer();
  cl::Kernel kernel(make(bench), "advance");
  kernel.setArg(0, data);
  kernel.setArg(1, 7U);
  const auto launch = [&] { bench.queue.enqueueNDRangeKernel(kernel, cl::NullRange, item_count); };
  testing::internal::CaptureStderr();
  EXPECT_EQ(code_of(launch), CL_INVALID_KERNEL_ARGS);
  EXPECT_EQ(code_of(launch), CL_INVALID_KERNEL_ARGS);
  std::string message = testing::internal::GetCapturedStderr();
  EXPECT_THAT(message, HasSubstr("kernel 'advance' cannot be launched"));
  EXPECT_EQ(message.find("cannot be launched"), message.rfind("cannot be launched"));
  return message;
}

/// Runs the second half of `advance` as a chunk of its own, by setting the added parameters too.
KernelReport run_by_hand(const std::string &source) {
  return report_on([&] {
           constexpr std::size_t half = item_count / 2, groups = item_count / group_size;
           const Bench bench;
           const cl::Buffer data = bench.buffer();
           cl::Kernel kernel(bench.build(source), "advance");
           kernel.setArg(0, data);
           kernel.setArg(1, 7U);
           kernel.setArg(2, cl_ulong4{{groups / 2}});
           kernel.setArg(3, cl_ulong4{{groups, 1, 1}});
           kernel.setArg(4, cl_ulong4{});
           kernel.setArg(5, cl_long{});
           EXPECT_EQ(code_of([&] { kernel.setArg(6, cl_long{}); }), CL_INVALID_ARG_INDEX);
           bench.queue.enqueueNDRangeKernel(kernel, cl::NullRange, half, group_size);
           Words expected = advanced(7);
           std::fill_n(expected.begin(), half, 0);
           EXPECT_EQ(bench.read(data), expected);
         })
      .at("advance");
}

TEST(SplitSources, ShowTheOriginalParameters) {
  expect_split([](const Bench &bench) {
    cl::Program program = bench.build(split_advance());
    cl::Kernel kernel(program, "advance");
    EXPECT_EQ(kernel.getInfo<CL_KERNEL_NUM_ARGS>(), 2U);
    EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_NAME>(1), "step");
    EXPECT_EQ(kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(0), "uint*");
    EXPECT_EQ(code_of([&] { kernel.getArgInfo<CL_KERNEL_ARG_NAME>(2); }), CL_INVALID_ARG_INDEX);
    EXPECT_EQ(code_of([&] { kernel.setArg(2, 0); }), CL_INVALID_ARG_INDEX);
    EXPECT_EQ(program.getInfo<CL_PROGRAM_SOURCE>(), split_advance());
    EXPECT_EQ(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(bench.device).find("warning"),
              std::string::npos);
    return program;
  });
}

TEST(SplitSources, SurviveEditorsAndWaysOfReading) {
  const std::string &text = split_advance();
  expect_split(built("\xEF\xBB\xBF" + replaced(text, "\n", "\r\n")));
  expect_split(built(text.substr(0, text.size() - 1)));
  expect_split([&](const Bench &bench) {
    cl::Program::Sources pieces;
    for (std::size_t at = 0; at < text.size(); at += 7) pieces.push_back(text.substr(at, 7));
    cl::Program program(bench.context, pieces);
    program.build();
    return program;
  });
}

TEST(SplitSources, KeepTheUsersTextAsText) {
  expect_split(built(split_text(R"(#line 1 "*/ \n// clcl-metadata 9 ?\?/"
    constant char text[] = "// clcl-metadata-end \
// Written by clcl-rewrite. The runtime sets the parameters that start with " TEXT;)" +
                                    advance_source,
                                "-w '-DTEXT=\"*/ caf\xe9 \\\\\"'"),
                     "-DTEXT='\"*/ caf\xe9 \\\\\"'"));
}

TEST(SplitSources, TakeHarmlessTextAroundThemAndGetVariants) {
  const ScopedVariable always("CLCL_SPECIALIZE", "always");
  const KernelReport kernel = expect_split(
      built("/* A licence.\n */\n#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable\n"
            "#  define ONE \\\n 1 // one\n#define OTHER 2\n#line 1\n\xEF\xBB\xBF" +
            split_with_macros() + "\n// The end.\n__constant int defeat_the_cache_12 = 0;"));
  EXPECT_EQ(kernel.specialized_launches, 1U);
  EXPECT_THAT(kernel.variant, HasSubstr("restrict data; step = 7"));
}

TEST(SplitSources, TakeOptionsThatChangeNothing) {
  expect_split(built(split_with_macros(),
                     "-D ONE=2 -DONE=1 -D'SCALE(x)=1  * x' -DUNUSED=2 -U BIAS "
                     "-I \"some folder\" -Werror -cl-std=CL1.2 -cl-nv-verbose"));
  expect_split(built(split_advance(), "-cl-std=CL2.0 -cl-fast-relaxed-math"));
}

TEST(SplitSources, KeepTheOptionsOfTheRewrite) {
  const std::string source = split_text(R"(
    kernel void advance(global uint *data, uint step) {
      data[get_global_id(0)] += step + get_global_id(0) + sizeof(1.0) - sizeof(float);
    })",
                                        "-cl-single-precision-constant");
  expect_split(built(source));
}

TEST(SplitSources, RefuseOptionsThatComeTooLate) {
  for (const char *option : {"-DBIAS=1", "-cl-std=CL2.0", "-cl-fast-relaxed-math"})
    EXPECT_THAT(refusal_of(built(split_with_macros(), option)),
                HasSubstr(std::string("'") + option + "' comes too late"));
  EXPECT_THAT(refusal_of(built("#define ONE 2\n" + split_with_macros())),
              HasSubstr("'#define ONE 2' comes too late, since the source was rewritten with "
                        "'#define ONE 1'"));
}

TEST(SplitSources, AreNotTrustedOnceChanged) {
  const std::string &text = split_advance();
  const std::string edited = replaced(text, "data\\[", "data[1023 - ");
  EXPECT_THAT(refusal_of(built(edited)), HasSubstr("it has been edited"));

  const Bench bench;
  EXPECT_THAT(bench.build(edited).getBuildInfo<CL_PROGRAM_BUILD_LOG>(bench.device),
              HasSubstr("it has been edited"));
  EXPECT_THAT([&] { bench.build(text + text); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("as one file")));
  const ScratchFolder folder;
  EXPECT_THAT(refusal_of(built("#include \"" + folder.write("k.cl", text).string() + '"')),
              HasSubstr("it is included"));
}

TEST(SplitSources, LastThroughBinariesAndLinks) {
  expect_split([](const Bench &bench) {
    cl::Program program(bench.context, {bench.device},
                        bench.build(split_advance()).getInfo<CL_PROGRAM_BINARIES>());
    program.build();
    return program;
  });
  expect_split([](const Bench &bench) {
    return cl::linkProgram(std::vector{object_of(bench, split_advance())});
  });
  EXPECT_THAT(refusal_of([](const Bench &bench) {
                return cl::linkProgram(object_of(bench, split_advance()),
                                       object_of(bench, "void idle(void) {}"));
              }),
              HasSubstr("`clcl-rewrite link`"));

  const ScratchFolder folder;
  const std::string helper = folder.write("helper.cl", "uint same(uint x) { return x + ZERO; }");
  const std::string joined = split_text(R"(uint same(uint x);
    kernel void advance(global uint *data, uint step) {
      data[get_global_id(0)] += same(step) + get_global_id(0);
    })",
                                        "link '" + helper + "' -DZERO=0");
  expect_split(built(joined, "-DZERO=0"));
  EXPECT_THAT(refusal_of(built(joined, "-DZERO=1")), HasSubstr("comes too late"));
}

TEST(SplitSources, StillTakeTheAddedParametersFromTheProgram) {
  EXPECT_EQ(run_by_hand(split_advance()).split_launches, 1U);
  const ScopedVariable rewriter("CLCL_REWRITER", scratch_folder() / "missing");
  EXPECT_EQ(run_by_hand(split_advance()).launches, 1U);
}

TEST(SplitSources, OfTheFirstReleaseWorkAsTheyDid) {
  const std::string text = text_of(std::filesystem::path(RELEASED_FILES) / "advance.split.cl");
  EXPECT_EQ(run_by_hand(text).split_launches, 1U);
  EXPECT_THAT(refusal_of(built(text)), HasSubstr("which an earlier clcl-rewrite did not write"));
}

} // namespace
} // namespace clcl::test
