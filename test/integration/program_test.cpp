// Programs from source at run time, and the cache of their rewritten forms.
#include "fixture.hpp"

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

} // namespace
} // namespace clcl::test
