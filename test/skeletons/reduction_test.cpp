#include "common.hpp"

namespace clcl::test {
namespace {

/// x -> scale * x + shift. Composing these is associative, but not commutative.
struct Line {
  cl_uint scale;
  cl_uint shift;
  bool operator==(const Line &) const = default;
};

constexpr const char *compose_text = R"(
  typedef struct { uint scale, shift; } Line;
  Line compose(Line a, Line b) { return (Line){a.scale * b.scale, a.shift * b.scale + b.shift}; })";

Line compose(Line a, Line b) { return {a.scale * b.scale, a.shift * b.scale + b.shift}; }

void expect_ordered_folds(const Context &context, bool wide) {
  Reduce<Line> reduce(compose_text, Line{1, 0});
  Scan<Line> scan(compose_text);
  reduce.tune({.wide = wide});
  scan.tune({.wide = wide});
  for (const std::size_t size : {0, 1, 2, 521, 40009}) {
    std::vector<Line> lines;
    for (const int value : scattered(size))
      lines.push_back({2U * value + 1, cl_uint(lines.size())});
    const Vector<Line> vector = in_blocks(lines, context);
    EXPECT_EQ(reduce(vector), std::accumulate(lines.begin(), lines.end(), Line{1, 0}, compose))
        << size;
    std::partial_sum(lines.begin(), lines.end(), lines.begin(), compose);
    EXPECT_TRUE(elements_of(scan(vector)) == lines) << size;
  }
  expect_all_devices_ran(context, "reduce_compose");
  expect_all_devices_ran(context, "scan_compose");
}

TEST(Folds, KeepTheOrderOnOneToFourDevices) {
  for (std::size_t count = 1; count <= 4; ++count)
    expect_ordered_folds(first_devices(count), false);
}

TEST(Folds, KeepTheOrderInWideKernels) { expect_ordered_folds(first_devices(2), true); }

TEST(Folds, TakeSeveralTilesAGroup) {
  // The largest elements that wide kernels take have the smallest tiles.
  const char *text = "long4 last(long4 a, long4 b) { return b.x != 0 ? b : a; }";
  Reduce<cl_long4> last(text);
  last.tune({.wide = true});
  Vector<cl_long4> values(8209, first_devices(1));
  for (const int i : {3, 700, 8000}) values[i].s[0] = values[i].s[3] = i;
  EXPECT_EQ(last(values).s[3], 8000);
  EXPECT_EQ(last(values.slice(0, 8000)).s[3], 700);
}

TEST(Chains, MoveNoElementsToTheHost) {
  for (const bool wide : {false, true}) {
    const Context context = first_devices(2);
    Map<int(int)> affine("int affine(int x, int scale) { return scale * x + 1; }");
    Zip<int(int, int)> minus("int minus(int a, int b) { return a - b; }");
    Reduce<int> sum("int add(int a, int b) { return a + b; }");
    Scan<int> sums("int add(int a, int b) { return a + b; }");
    MapOverlap<int(int)> slope("int slope(const int *p) { return p[0] - p[-1]; }", 1, 0);
    for (detail::Skeleton *skeleton :
         std::initializer_list<detail::Skeleton *>{&affine, &minus, &sum, &sums, &slope})
      skeleton->tune({.wide = wide});
    const std::vector<int> values = scattered(300007);
    const Vector<int> in = in_blocks(values, context);

    const Vector<int> tripled = affine(in, 3);
    const std::uint64_t uploaded = context.report().bytes_moved;
    const Vector<int> doubled = minus(tripled, in);
    EXPECT_EQ(context.report().bytes_moved, uploaded);
    EXPECT_EQ(sum(slope(sums(doubled))),
              2 * std::accumulate(values.begin(), values.end(), 0) + int(values.size()));
    // Only each work-group's total and the halos have crossed.
    EXPECT_LT(context.report().bytes_moved - uploaded, values.size() * sizeof(int) / 100) << wide;
    for (const char *kernel : {"zip_minus", "scan_add", "map_overlap_slope", "reduce_add"})
      expect_all_devices_ran(context, kernel);
  }
}

} // namespace
} // namespace clcl::test
