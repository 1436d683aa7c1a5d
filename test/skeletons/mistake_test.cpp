#include "common.hpp"

namespace clcl::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Mistakes : public testing::Test {
protected:
  template <class... Extras> auto map(const char *text, Extras &&...extras) {
    return [&, text] { Map<float(float)>{text}(in, extras...); };
  }

  Context context = first_devices(1);
  Vector<float> in = Vector<float>(3, context);
};

TEST_F(Mistakes, ShowTheUsersOwnLines) {
  const auto misspelt = map("\xEF\xBB\xBF"
                            "float f(float x) {\r\n  return y;\r\n}");
  EXPECT_THAT(misspelt, fails_with(CL_BUILD_PROGRAM_FAILURE, "map function:2:10", "  return y;"));
  const auto untyped = map("float f(flaot x) { return 1; }");
  EXPECT_THAT(untyped, fails_with(CL_BUILD_PROGRAM_FAILURE, "map function:1:9", "flaot"));
  EXPECT_THAT(untyped, testing::ThrowsMessage<Error>(Not(HasSubstr("clcl_"))));
  EXPECT_THAT(map("float f(float x) { return x;"),
              fails_with(CL_BUILD_PROGRAM_FAILURE, "expected '}'", "map function:1:18"));
  EXPECT_THAT(map(""), fails_with(CL_BUILD_PROGRAM_FAILURE, "defines no function"));
}

TEST_F(Mistakes, NameTypesThatDiffer) {
  EXPECT_THAT(map("float f(int x) { return x; }"),
              fails_with(CL_INVALID_ARG_VALUE, "map 'f'", "('x') is int", "gets float"));
  EXPECT_THAT(map("int f(float x) { return x; }"),
              fails_with(CL_INVALID_ARG_VALUE, "returns int", "result is float"));
  const char *scale = "float f(float x, float by) { return x * by; }";
  EXPECT_THAT(map(scale), fails_with(CL_INVALID_KERNEL_ARGS, "has 2 parameters"));
  EXPECT_THAT(map(scale, 2.0), fails_with(CL_INVALID_ARG_VALUE, "('by')", "gets double"));
  EXPECT_THAT(map(scale, in), fails_with(CL_INVALID_ARG_VALUE, "needs a global pointer"));
  EXPECT_THAT(map("float f(float x, global float *p) { return *p = x; }", std::as_const(in)),
              fails_with(CL_INVALID_ARG_VALUE, "writes to 'p'", "const"));
}

TEST_F(Mistakes, NameStructsThatDiffer) {
  struct Body {
    float position[3];
    float mass;
  };
  const char *text =
      "typedef struct { float3 position; float mass; } Body; float f(Body b) { return b.mass; }";
  EXPECT_THAT([&] { Map<float(Body)>{text}(Vector<Body>(1, context)); },
              fails_with(CL_INVALID_ARG_VALUE, "Body (32 bytes)", "a struct of 16 bytes"));
  const char *mixed =
      "struct Body { float x, y; int id[1]; float mass; }; float f(struct Body b) { return b.x; }";
  EXPECT_THAT([&] { Map<float(Body)>{mixed}(Vector<Body>(0, context)); },
              fails_with(CL_INVALID_ARG_VALUE, "'id' has int at byte 8", "C++ struct has float"));

  struct Nested {
    cl_char tag;
    cl_float2 pair;
    Body body;
  };
  const char *same = R"(
    #define REST float mass
    typedef struct { char tag; float unused, pair[2]; struct { float at[3]; REST; } body; } Nested;
    float f(Nested n) { return n.body.mass; })";
  EXPECT_NO_THROW(Map<float(Nested)>{same}(Vector<Nested>(0, context)));
}

TEST_F(Mistakes, LookIntoNestedStructsAndLongArrays) {
  struct Corner {
    cl_float x;
    cl_int id;
  };
  struct Mesh {
    cl_float weights[40];
    Corner first, rest[2][2];
  };
  const auto with = [&](const std::string &types) {
    return [this, text = types + "float f(Mesh mesh) { return 0; }"] {
      Map<float(Mesh)>{text}(Vector<Mesh>(0, context));
    };
  };
  const std::string start = R"(
    #define MEMBERS(a, b) { a; b; }
    typedef struct Corner Corner;
    struct Corner MEMBERS(float x, int id);
    typedef struct MEMBERS(int id, float x) Swapped, Pair[2];
    typedef struct { float weights[40]; Corner first; )";
  EXPECT_NO_THROW(with(start + "struct Corner rest[4]; } Mesh;")());
  EXPECT_THAT(with(start + "Corner second[2]; Pair last; } Mesh;"),
              fails_with(CL_INVALID_ARG_VALUE, "'last[0].id' has int at byte 184", "has float"));
}

TEST_F(Mistakes, NameMembersThatMovedAndTypesThatOnlyShareASize) {
  struct Flags {
    cl_char a, b;
    cl_long c;
  };
  const char *moved =
      "typedef struct { char a; int b; long c; } Flags; float f(Flags v) { return v.b; }";
  EXPECT_THAT([&] { Map<float(Flags)>{moved}(Vector<Flags>(0, context)); },
              fails_with(CL_INVALID_ARG_VALUE, "'b' lies at byte 4", "padding at byte 1"));
  const char *scale = "float f(float x, float by) { return x * by; }";
  enum class Colour { Red };
  EXPECT_THAT(map(scale, Colour::Red), fails_with(CL_INVALID_ARG_VALUE, "gets enum"));
  EXPECT_THAT(map(scale, std::array{1}), fails_with(CL_INVALID_ARG_VALUE, "C++ struct has int"));
}

TEST_F(Mistakes, RefuseWorkItemFunctionsThatTheFunctionReaches) {
  const std::string helper = "float index(void) { return get_global_id(0); }";
  const std::string text = helper + "float f(float x) { return index(); }";
  EXPECT_THAT(map(text.c_str()),
              fails_with(CL_BUILD_PROGRAM_FAILURE, "'f' cannot use get_global_id"));
  EXPECT_NO_THROW(Map<float(float)>(helper + "float f(float x) { return x; }")(in.slice(0, 0)));
}

TEST_F(Mistakes, NameANeighbourBeyondTheRadius) {
  const MapOverlap<float(float)> ahead("float f(const float *p) { return p[-1] + p[2]; }", 1, 0);
  EXPECT_THAT([&] { ahead(in); }, fails_with(CL_INVALID_VALUE, "reads p[2], but the radius is 1"));
  const MapOverlap<float(float)> above(
      "float f(const float *p) { float s = 0; for (int i = 0; i < 3; ++i) s += at(p, -i, 1); "
      "return s; }",
      1, nearest);
  EXPECT_THAT([&] { above(Matrix<float>(2, 2, context)); },
              fails_with(CL_INVALID_VALUE, "reads at(p, -2, 1)"));
}

TEST_F(Mistakes, RefuseAMacroThatTwoTextsDefineDifferently) {
  const std::string rest = "\nfloat unit(void) { return K; } float f(float a, float b) { return a "
                           "* b * unit(); }";
  const AllPairs<float(float, float)> pairs(Zip<float(float, float)>("#define K 2" + rest),
                                            Reduce<float>("#define K 1" + rest));
  const Matrix<float> rows(1, 2, context);
  EXPECT_THAT([&] { pairs(rows, rows); }, fails_with(CL_BUILD_PROGRAM_FAILURE, "texts use 'K'"));
}

TEST_F(Mistakes, NameSizesAndContextsThatDiffer) {
  const char *add = "float add(float a, float b) { return a + b; }";
  const Zip<float(float, float)> zip(add);
  EXPECT_THAT([&] { zip(in, Vector<float>(4, context)); },
              fails_with(CL_INVALID_VALUE, "3 and 4 elements"));
  EXPECT_THAT([&] { zip(Matrix<float>(2, 3, context), Matrix<float>(3, 2, context)); },
              fails_with(CL_INVALID_VALUE, "2 x 3 and 3 x 2"));
  EXPECT_THAT([&] { zip.into(in.slice(0, 2), in, in); }, fails_with(CL_INVALID_VALUE, "slice"));
  EXPECT_THAT([&] { zip(in, Vector<float>(3, first_devices(1))); },
              fails_with(CL_INVALID_CONTEXT, "different contexts"));
  EXPECT_THAT([&] { Reduce<float>{add}(in.slice(0, 0)); },
              fails_with(CL_INVALID_VALUE, "empty", "identity"));
  const AllPairs<float(float, float)> pairs(zip, Reduce<float>(add));
  EXPECT_THAT([&] { pairs(Matrix<float>(2, 3, context), Matrix<float>(2, 4, context)); },
              fails_with(CL_INVALID_VALUE, "3 and 4 elements"));
}

} // namespace
} // namespace clcl::test
