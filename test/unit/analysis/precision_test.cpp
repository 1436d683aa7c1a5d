#include "analysed.hpp"

#include "metadata/table.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clcl::metadata {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Region &region, std::ostream *out) {
  for (const Stripes &piece : region.stripes())
    *out << piece.count << " x " << piece.length << " at " << piece.offset << " pitch "
         << piece.pitch << "; ";
}

} // namespace clcl::metadata

namespace clcl::test {
namespace {

using metadata::Box;
using metadata::Footprint;
using metadata::Grid;
using metadata::Region;

constexpr std::int64_t huge = std::int64_t{1} << 40;
const Region everything = metadata::Range{0, huge};

Region ints(std::uint64_t begin, std::uint64_t end) { return metadata::Range{4 * begin, 4 * end}; }
Region rows(std::uint64_t first, std::uint64_t length, std::uint64_t pitch, std::uint64_t count) {
  return Region(metadata::Stripes{4 * first, 4 * length, 4 * pitch, count});
}

metadata::Kernel kernel_with(const std::string &body, const std::string &before = "") {
  return analysed(before +
                  "kernel void k(global int *p, global int *q, int n, int m) {"
                  "int x = get_global_id(0), y = get_global_id(1);" +
                  body + "}")
      .back();
}

/// By default the chunk has x from 32 to 63, of 128.
std::vector<Footprint> footprints_of(const metadata::Kernel &kernel,
                                     const std::vector<std::int64_t> &values,
                                     const Grid &grid = {1, {8, 1, 1}, {16, 1, 1}},
                                     const Box &box = {{2, 0, 0}, {2, 1, 1}}) {
  return evaluate(kernel, grid, arguments_for(kernel, values), box);
}

Footprint line(const std::string &body, int n = 0, int m = 0, const std::string &before = "") {
  return footprints_of(kernel_with(body, before), {huge, huge, n, m})[0];
}

/// The launch is 64 by 64 in groups of 8 by 8.
Footprint plane(const std::string &body, int n, int m, const Box &box) {
  return footprints_of(kernel_with(body), {huge, huge, n, m}, {2, {8, 8, 1}, {8, 8, 1}}, box)[0];
}
const Box rows_8_to_23{{0, 1, 0}, {8, 2, 1}};

testing::AssertionResult writes(const Footprint &footprint, const Region &may, const Region &must) {
  if (footprint.may_write == may && footprint.must_write == must)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "may " << testing::PrintToString(footprint.may_write)
                                     << "must " << testing::PrintToString(footprint.must_write);
}
testing::AssertionResult writes(const Footprint &footprint, const Region &exactly) {
  return writes(footprint, exactly, exactly);
}

TEST(Precision, GuardsNarrowIds) {
  EXPECT_TRUE(writes(line("if (x < n) p[x] = 1;", 50), ints(32, 50)));
  EXPECT_TRUE(writes(line("if (x >= n) return; int t = x; p[t] = 1;", 20), {}));
  EXPECT_TRUE(writes(line("if ((uint)(x - 40) < n) p[x - 40] = 1;", 9), ints(0, 9)));
  EXPECT_TRUE(writes(line("bool in = x > n && x < m; if (in) p[x] = 1;", 40, 45), ints(41, 45)));
  EXPECT_TRUE(writes(line("if ((x > n) & (x < m)) p[x] = 1;", 40, 45), ints(41, 45)));
  EXPECT_TRUE(
      writes(line("switch (n) { case 1: p[x] = 1; break; default: p[0] = 1; }", 1), ints(32, 64)));
  EXPECT_TRUE(writes(line("if (get_local_id(0) == 0) p[get_group_id(0)] = 1;"), ints(2, 4)));
  EXPECT_TRUE(writes(line("x = get_group_id(0) * get_local_size(0) + get_local_id(0);"
                          "barrier(CLK_LOCAL_MEM_FENCE); if (x < n) p[x] = 1;",
                          50),
                     ints(32, 50)));
}

TEST(Precision, PaddedRowsStayApart) {
  const char *body = "if (y >= m || x >= n) return; for (int k = 0; k < 5; k++) p[y * n + x] += k;";
  EXPECT_TRUE(writes(plane(body, 45, 20, rows_8_to_23), ints(8 * 45, 20 * 45)));
  EXPECT_TRUE(writes(plane("int i = y * 64 + x; if (i < n) p[i] = 1;", 1000, 0, rows_8_to_23),
                     ints(512, 1000)));
}

TEST(Precision, StencilReadsItsSliceAndAHalo) {
  const Footprint footprint =
      plane("if (x > 0 && y > 0 && x < n - 1 && y < n - 1) { int i = y * n + x;"
            "q[i] = p[i - 1] + p[i + 1] + p[i - n] + p[i + n]; }",
            64, 0, rows_8_to_23);
  EXPECT_EQ(footprint.may_read,
            ints(7 * 64 + 1, 8 * 64 - 1) | ints(8 * 64, 24 * 64) | ints(24 * 64 + 1, 25 * 64 - 1));
  EXPECT_EQ(plane("q[0] = p[clamp(y - 9, 0, n) * 64 + x];", 9, 0, rows_8_to_23).may_read,
            ints(0, 640));
}

TEST(Precision, StridedWritesAreExactWhateverTheirSize) {
  EXPECT_TRUE(writes(line("for (int r = 0; r < m; r++) p[r * n + x] = 1;", 128, 1 << 23),
                     rows(32, 32, 128, 1 << 23)));
  EXPECT_TRUE(writes(plane("p[mad24(x, n, y)] = 1;", 64, 0, rows_8_to_23), rows(8, 16, 64, 64)));
  EXPECT_TRUE(writes(line("for (int i = x; i < n; i += get_global_size(0)) p[i] = 1;", 128000040),
                     rows(32, 32, 128, 1000000) | ints(128000032, 128000040)));
}

TEST(Precision, CountersThatAreMaskedOrSteppedByMad24) {
  const auto may_write = [](const char *body, int n) { return line(body, n).may_write; };
  EXPECT_EQ(may_write("for (int i = 0, j = x; i < 3; i++, j = mad24(n, 2, j)) p[j] = 1;", 50),
            rows(32, 32, 100, 3));
  const char *ring = "for (int i = 0, j = x; i < 4; i++, j = (j + 1) & n) p[j] = 1;";
  EXPECT_EQ(may_write(ring, 1023), ints(32, 67));
  EXPECT_EQ(may_write(ring, 1022), ints(0, 1023));
  EXPECT_EQ(may_write("for (int i = 0, j = x; i < 4; i++, j += q[i] > 0) p[j] = 1;", 0),
            ints(32, 67));
  EXPECT_EQ(may_write("for (int i = 0, j = x; i < 4; i++, j += q[i] & 3) p[j] = 1;", 0),
            ints(32, 73));
}

TEST(Precision, TablesNarrowWhatIsLoadedFromThem) {
  std::vector<int> starts(1 << 16);
  for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = i % 2 == 0 ? 5 * int(i) : -1;
  const auto bytes = std::as_bytes(std::span(starts));
  const std::vector<std::int64_t> values{huge, std::ssize(bytes), 0, 0};
  const metadata::Kernel kernel =
      kernel_with("for (int i = q[2 * x]; i < q[2 * x + 2]; i++) p[i] = 1;");
  auto arguments = arguments_for(kernel, values);
  const auto may_write = [&] {
    return evaluate(kernel, {1, {1024, 1, 1}, {16, 1, 1}}, arguments, {{2, 0, 0}, {200, 1, 1}})[0]
        .may_write;
  };
  EXPECT_GT(may_write().size(), 1U << 30);
  arguments[1].table = std::make_shared<metadata::Table>(std::vector(bytes.begin(), bytes.end()));
  EXPECT_EQ(may_write(), ints(320, 32320));
  arguments[1] = {.buffer_size = bytes.size(), .changes = true};
  EXPECT_EQ(may_write(), everything);
}

TEST(Precision, Loops) {
  EXPECT_TRUE(writes(line("p += 3 * x; for (int i = 0; i != 3; i++) *p++ = 1;"), ints(96, 192)));
  EXPECT_TRUE(writes(line("for (global int *r = p + x * n; r < p + (x + 1) * n; r++) *r = 1;", 2),
                     ints(64, 128)));
  EXPECT_TRUE(writes(line("for (int i = n - 1; i >= 0; i--) p[x * n + i] = 1;", 2), ints(64, 128)));
  EXPECT_TRUE(writes(line("for (int i = x * 4; i < min(x * 4 + 4, n); i++) p[i] = 1;", 201),
                     ints(128, 201)));
  EXPECT_TRUE(
      writes(line("for (int i = 0; i < n; i++) if (q[i]) break; p[x] = 1;", 9), ints(32, 64)));
  EXPECT_EQ(line("for (int i = x; i < n; i++) p[x * n + i] = 1;", 100).may_write.hull(),
            ints(3232, 6400).hull());
  EXPECT_TRUE(writes(line("for (int s = n; s > 0; s /= 2) p[s] = 1;", 8), ints(1, 9), {}));
  EXPECT_TRUE(writes(
      line("int i = 0; while (i < n) { int t = q[i]; if (t) break; p[x * n + i++] = t; }", 2),
      ints(64, 128), {}));
}

TEST(Precision, VariablesThatMoveInSomeRounds) {
  const std::string loop = "for (int i = 0; i < n; i++) ";
  EXPECT_TRUE(
      writes(line("int at = x * n;" + loop + "if (q[i]) p[at++] = 1;", 4), ints(128, 256), {}));
  EXPECT_TRUE(writes(line("p += x;" + loop + "if (q[i]) { *p = 1; p += m; }", 3, 200),
                     rows(32, 32, 200, 3), {}));
  EXPECT_TRUE(
      writes(line("int at = x * n;" + loop + "{ p[at] = 1; if (q[i]) at++; else at--; }", 2),
             ints(63, 128), {}));
}

TEST(Precision, DivisionAndRemainder) {
  EXPECT_TRUE(writes(line("p[x / n * n + x % n] = 1;", 10), ints(32, 64)));
  EXPECT_EQ(line("p[x % n * m + x / n] = 1;", 8, 100).may_write, rows(4, 4, 100, 8));
  EXPECT_EQ(line("p[x >> 2] = 1;").may_write, ints(8, 16));
}

TEST(Precision, WrappingFollowsTheRealValues) {
  EXPECT_TRUE(writes(line("p[(uchar)(x + n)] = 1;", 256), ints(32, 64)));
  EXPECT_TRUE(writes(line("p[(uchar)(x + n)] = 1;", 200), ints(0, 256), {}));
  EXPECT_TRUE(writes(line("p[100u + (uint)n * x] = 1;", -1), ints(37, 69)));
  EXPECT_TRUE(line("p[mul24(n, x) >> 24] = 1;", 1 << 24).may_write.contains(ints(0, 64)));
}

TEST(Precision, DataWidensWhatMayAndEmptiesWhatMustBeWritten) {
  EXPECT_TRUE(writes(line("if (q[x]) p[x] = 1;"), ints(32, 64), {}));
  EXPECT_TRUE(
      writes(line("for (int i = 0; i < n; i++) if (q[i]) return; p[x] = 1;", 3), ints(32, 64), {}));
  EXPECT_TRUE(writes(line("if (n) for (;;) {} p[x] = 1;", 1), {}));
  EXPECT_TRUE(writes(line("p[q[x] & 255] = 1;"), ints(0, 256), {}));
  EXPECT_TRUE(writes(line("p[(uint)q[x] % n] = 1;", 7), ints(0, 7), {}));
  EXPECT_TRUE(writes(line("int i = q[x]; if (i >= 2 && i < n) p[i] = 1;", 7), ints(2, 7), {}));
  EXPECT_TRUE(writes(line("global int *both[] = {p, q}; *both[n] = 1;"), ints(0, 1), {}));
  EXPECT_TRUE(
      writes(line("global int *both[] = {p, q}; both[m] += x; *both[n] = 1;"), everything, {}));
  EXPECT_TRUE(writes(line("if (n) goto b; a: x++; b: p[x] = 1; if (x < m) goto a;"),
                     ints(0, 1U << 31), {}));
}

TEST(Precision, ChosenPointers) {
  EXPECT_EQ(line("(n ? p : q)[x] = 1;", 1).may_write, ints(32, 64));
  EXPECT_EQ(line("(n ? p : q)[x] = 1;", 0).may_write, Region{});
  EXPECT_TRUE(writes(line("struct View v = {p, x}; set(&v);", 0, 0,
                          "struct View { global int *data; int at; };"
                          "void set(struct View *v) { v->data[v->at] = 1; }"),
                     ints(32, 64)));
  EXPECT_TRUE(writes(footprints_of(kernel_with("if (q) p[x] = 1;"), {huge, 0, 0, 0})[0], {}));
}

TEST(Precision, FieldsOfArgumentsAndLanesOfVectors) {
  const auto kernel = analysed("typedef struct { int first, end; } Span;"
                               "kernel void k(global int *p, Span s, int2 v, int unused) {"
                               "int2 at = (int2)(0, get_global_id(0)) + v;"
                               "if (get_global_id(0) < s.end) p[at.y] = unused; }")[0];
  EXPECT_TRUE(writes(footprints_of(kernel, {huge, 40L << 32, 3L << 32, 0})[0], ints(35, 43)));
  EXPECT_EQ(dependencies(kernel).of_footprints, (std::vector<std::uint32_t>{1, 2}));
}

TEST(Precision, BuiltInsAndCopies) {
  EXPECT_TRUE(writes(line("vstore3((int3)1, x, p);"), ints(96, 192)));
  EXPECT_TRUE(writes(line("vstore_half2((float2)1, x, (global half *)p);"), ints(32, 64)));
  EXPECT_EQ(line("vloada_half3(x, (global half *)p);").may_read, ints(64, 128));
  EXPECT_TRUE(writes(line("frexp((double2)1, (global int2 *)p + x);"), ints(64, 128)));
  EXPECT_TRUE(writes(line("sincos(1.f, (global float *)p + x);"), ints(32, 64)));
  EXPECT_TRUE(writes(line("prefetch(p, 4);"), {}));
  EXPECT_TRUE(writes(
      line("local int t[4]; async_work_group_strided_copy(p + get_group_id(0), t, 4, n, 0);", 8),
      rows(2, 2, 8, 4)));
  EXPECT_EQ(line("struct S { int a, b; } s = ((global struct S *)p)[x]; q[x] = s.a;").may_read,
            ints(64, 128));
}

TEST(Precision, AccessesAreClippedToTheBuffer) {
  EXPECT_TRUE(
      writes(footprints_of(kernel_with("p[2 * x - 71] = 1;"), {40, 0, 0, 0})[0], rows(1, 1, 2, 5)));
}

TEST(Precision, HugeCallTreesStaySound) {
  std::string chain = "void f0(global int *p) { p[get_global_id(0)]++; }\n";
  for (int i = 1; i <= 60; ++i)
    chain += fmt::format("void f{0}(global int *p) {{ f{1}(p); f{1}(p + 1); }}", i, i - 1);
  EXPECT_TRUE(writes(line("f60(p);", 0, 0, chain), everything, {}));
  EXPECT_TRUE(writes(line("f3(p);", 0, 0, chain), ints(32, 67)));
}

TEST(Work, GrowsWithTripCounts) {
  const auto kernel =
      kernel_with("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) p[x] += m;");
  const auto work = [&](int n) {
    return estimate_work(kernel, {}, arguments_for(kernel, {4, 4, n, 0}));
  };
  EXPECT_NEAR(work(2000) / work(1000), 4, 0.05);
  EXPECT_GE(work(0), 1);
  EXPECT_EQ(dependencies(kernel).of_work, std::vector<std::uint32_t>{2});
}

} // namespace
} // namespace clcl::test
