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
