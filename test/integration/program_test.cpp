// Programs from source at run time, and the cache of their rewritten forms.
#include "fixture.hpp"
#include "kernels.clcl.h"

namespace clcl::test {
namespace {

constexpr std::string_view fill_source =
    "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }\n";

class Programs : public testing::Test {
protected:
  /// The value that the program's `fill` kernel stores, on several devices.
  int value_of(const Program &program) const {
    const std::uint64_t splits = report_of(context, "fill").split_launches;
    const Buffer out(context, 16 * sizeof(int));
    Kernel(program, "fill").with(Schedule("static"))({{16}, {1}}, out);
    const std::vector<int> values = read_ints(out);
    EXPECT_THAT(values, testing::Each(values.front()));
    EXPECT_EQ(report_of(context, "fill").split_launches, splits + 1);
    return values.front();
  }

  Context context;
  ScratchFolder folder;
};

TEST_F(Programs, OptionsArePartOfTheCacheKey) {
  EXPECT_EQ(value_of(Program::from_source(context, fill_source, "-DVALUE=1")), 1);
  EXPECT_EQ(value_of(Program::from_source(context, fill_source, "-D VALUE=2 -cl-mad-enable")), 2);
  EXPECT_EQ(value_of(Program::from_source(context, fill_source, "-DVALUE=1")), 1);
}

TEST_F(Programs, AChangedIncludeIsNoticedThoughItsSizeAndTimeAreTheSame) {
  const auto file = folder.write("fill.cl", "#include \"outer.h\"\n" + std::string(fill_source));
  folder.write("outer.h", "#include \"more/inner.h\"\n");
  const auto inner = folder.write("more/inner.h", "#define VALUE 1\n");
  EXPECT_EQ(value_of(Program::from_file(context, file)), 1);

  const auto time = std::filesystem::last_write_time(inner);
  folder.write("more/inner.h", "#define VALUE 2\n");
  std::filesystem::last_write_time(inner, time);
  EXPECT_EQ(value_of(Program::from_file(context, file)), 2);

  std::filesystem::remove(inner);
  EXPECT_THAT([&] { Program::from_file(context, file); },
              fails_with(CL_BUILD_PROGRAM_FAILURE, "inner.h"));
}

TEST_F(Programs, AQuotedIncludeFolderMayHoldSpaces) {
  folder.write("value.h", "#define VALUE 1\n");
  EXPECT_EQ(
      value_of(Program::from_source(context, "#include <value.h>\n" + std::string(fill_source),
                                    "-I \"" + folder.path().string() + '"')),
      1);
}

TEST_F(Programs, SourcePastTheRewritersLimitsRunsOnOneDevice) {
  folder.write("value.h", "#define VALUE 7\n");
  const std::string source = "#include \"value.h\"\nconstant char text[] = \"" +
                             std::string(200000, 'x') + "\";\n" + std::string(fill_source);
  const Program program = Program::from_file(context, folder.write("large.cl", source));
  const Buffer out(context, 16 * sizeof(int));
  Kernel(program, "fill").with(Schedule("static"))({{16}, {1}}, out);
  EXPECT_THAT(read_ints(out), testing::Each(7));
  EXPECT_THAT(report_of(context, "fill").reason, testing::HasSubstr("past the rewriter's limit"));
}

TEST_F(Programs, ABuildErrorNamesTheUsersLine) {
  const std::string source = "#define ONE 1\n\nkernel void k(global int *p) {\n  *p = typo;\n}\n";
  EXPECT_THAT([&] { Program::from_source(context, source); },
              fails_with(CL_BUILD_PROGRAM_FAILURE, ":4:8: error", "typo"));
  EXPECT_THAT([&] { Program::from_file(context, folder.write("my kernel.cl", source)); },
              fails_with(CL_BUILD_PROGRAM_FAILURE, "my kernel.cl:4:8: error", "typo"));
}

TEST_F(Programs, AMissingFileIsNamed) {
  EXPECT_THAT([&] { Program::from_file(context, folder.path() / "absent.cl"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("absent.cl")));
}

TEST_F(Programs, ASplitSourceNeedsNoSeparateMetadata) {
  const Buffer values(context, indices(16));
  Kernel(Program::from_source(context, kernels_cl.text), "add")
      .with(Schedule("static"))({{16}, {4}}, values, 3);
  EXPECT_EQ(read_ints(values).back(), 18);
  EXPECT_EQ(report_of(context, "add").split_launches, 1U);
}

TEST_F(Programs, ASplitSourceIsRefusedWhereItsMetadataMayNotHold) {
  const std::string text = kernels_cl.text;
  const auto with = [&](std::string_view old, std::string_view replacement) {
    return std::string(text).replace(text.find(old), old.size(), replacement);
  };
  const std::array<std::string, 3> cases[] = {
      {with("+= amount", "-= amount"), "", "it has been edited"},
      {with("\n// ew", "\n// ex"), "", "its closing comment has been changed"},
      {text.substr(0, text.size() - 100), "", "its closing comment has been cut short"},
      {with("clcl-metadata 1", "clcl-metadata 2"), "", "its closing comment has version 2"},
      {"typedef int word;\n" + text, "", "stands before it ('typedef int word;')"},
      {"#pragma pack(1)\n" + text, "", "stands before it"},
      {"/*\n" + text + "*/", "", "a comment beside it is not closed"},
      {text + "kernel void idle(void) {}", "", "stands after it"},
      {text + "constant int a = 1; kernel void idle(void) {};", "", "stands after it"},
      {"#undef CLK_LOCAL_MEM_FENCE\n" + text, "", "'#undef CLK_LOCAL_MEM_FENCE' comes too late"},
      {text, "-D int=long", "'-Dint=long' comes too late"},
      {text, "-cl-single-precision-constant", "rewritten without the option '-cl-single"},
      {text, "-DA='", "a quote in the build options is not closed"}};
  for (const auto &one : cases)
    EXPECT_THAT([&] { Program::from_source(context, one[0], one[1]); },
                fails_with(CL_BUILD_PROGRAM_FAILURE, one[2]));
}

} // namespace
} // namespace clcl::test
