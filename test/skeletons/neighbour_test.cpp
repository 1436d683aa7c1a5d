// Map-overlap and all-pairs.
#include "common.hpp"

namespace clcl::test {
namespace {

constexpr Tuning tunings[] = {{false}, {true, false}, {true, true}};

Matrix<int> scattered_matrix(std::size_t rows, std::size_t columns, const Context &context) {
  Matrix<int> matrix(rows, columns, scattered(rows * columns, rows), context);
  matrix.set_distribution(Distribution::overlap(equal_blocks(context).weights));
  return matrix;
}

/// Each element within `down` rows and two columns, with a weight that tells them apart.
std::vector<int> weighted_sums(const Matrix<int> &in, int down, std::optional<int> border) {
  const int rows = int(in.rows());
  const int columns = int(in.columns());
  std::vector<int> sums(in.size());
  for (int i = 0; i < rows * columns; ++i)
    for (int dy = -down; dy <= down; ++dy)
      for (int dx = -2; dx <= 2; ++dx) {
        const int y = std::clamp(i / columns + dy, 0, rows - 1);
        const int x = std::clamp(i % columns + dx, 0, columns - 1);
        const bool outside = y != i / columns + dy || x != i % columns + dx;
        sums[i] += (5 * dy + dx + 13) * (outside && border ? *border : in(y, x));
      }
  return sums;
}

void expect_matrix_stencil(const Context &context, Tuning tuning, std::optional<int> border) {
  MapOverlap<int(int)> blur(R"(
    int blur(const int *p, int bias) {
      int sum = 0;
      for (int y = -2; y <= 2; ++y)
        for (int x = -2; x <= 2; ++x) sum += (5 * y + x + bias) * at(p, y, x);
      return sum;
    })",
                            2, border);
  blur.tune(tuning);
  for (const auto &[rows, columns] : {std::pair(0, 3), {1, 1}, {7, 3}, {131, 37}}) {
    const Matrix<int> in = scattered_matrix(rows, columns, context);
    EXPECT_EQ(elements_of(blur(in, 13)), weighted_sums(in, 2, border)) << rows;
  }
  expect_all_devices_ran(context, "map_overlap_blur");

  Matrix<int> tall = blur(scattered_matrix(1024, 64, context), 13);
  const std::uint64_t before = context.report().bytes_moved;
  tall = blur(tall, 13);
  EXPECT_LT(context.report().bytes_moved - before, tall.size() * sizeof(int) / 8) << "only halos";
}

TEST(MapOverlap, MatchesLoopsOverAMatrix) {
  for (std::size_t count = 1; count <= 4; ++count)
    expect_matrix_stencil(first_devices(count), tunings[0], nearest);
  expect_matrix_stencil(first_devices(2), tunings[1], 7);
  expect_matrix_stencil(first_devices(2), tunings[2], nearest);
}

TEST(MapOverlap, TakesLoopsOfUnknownLength) {
  const MapOverlap<int(int)> reach("int reach(const int *p, int n) { int s = 0; for (int i = 0; i "
                                   "< n; ++i) s += p[i]; return s; }",
                                   3, 0);
  EXPECT_THAT(reach(Vector<int>(indices(9), first_devices(1)), 2),
              testing::ElementsAre(1, 3, 5, 7, 9, 11, 13, 15, 8));
}

TEST(MapOverlap, CallsTheFunctionThatThePreprocessorKeeps) {
  const MapOverlap<int(int)> shift(R"(
    #if 1
    int shift(const int *p) { return p[1]; }
    #else
    int shift(const int *p) { return p[-1]; }
    #endif)",
                                   1, 9);
  EXPECT_THAT(shift(Vector<int>(indices(4), first_devices(1))), testing::ElementsAre(1, 2, 3, 9));
}

TEST(MapOverlap, MatchesLoopsOverAVector) {
  const Context context = first_devices(2);
  const char *direct = "int smear(const int *p) { return 11 * p[-2] + 12 * p[-1] + 13 * *p + 14 * "
                       "p[1] + 15 * p[2]; }";
  const char *through_helper = R"(
    int term(const int *p, int i) { return (13 + i) * p[i]; }
    int smear(const int *p) { return term(p, -2) + term(p, -1) + term(p, 0) + term(p, 1) + term(p, 2); })";
  for (const auto &[text, tuning, border] : {std::tuple(direct, tunings[0], std::optional(7)),
                                             {direct, tunings[2], 7},
                                             {through_helper, tunings[0], nearest}}) {
    MapOverlap<int(int)> smear(text, 2, border);
    smear.tune(tuning);
    for (const std::size_t size : {0, 1, 3, 5, 20011}) {
      const Matrix<int> row = scattered_matrix(1, size, context);
      EXPECT_EQ(elements_of(smear(in_blocks(elements_of(row), context))),
                weighted_sums(row, 0, border))
          << size;
    }
  }
}

/// The last product that is not zero, which depends on the order.
void expect_last_products(const AllPairs<int(int, int)> &pairs, const Context &context) {
  for (const auto &[n, m, length] :
       {std::tuple(0, 2, 3), {2, 3, 0}, {1, 1, 1}, {131, 67, 37}, {5, 3, 32}}) {
    const Matrix<int> left = scattered_matrix(n, length, context);
    const Matrix<int> right = scattered_matrix(m, length, context);
    Matrix<int> expected(n, m, context);
    for (int i = 0; i < n * m; ++i)
      for (int k = 0; k < length; ++k)
        if (const int product = (left(i / m, k) / 35) * right(i % m, k); product != 0)
          expected(i / m, i % m) = product;
    EXPECT_TRUE(pairs(left, right, 35) == expected) << n;
  }
}

TEST(AllPairs, TakesWholeRows) {
  const AllPairs<int(int, int)> pairs(R"(
    int last(global const int *a, global const int *b, int length, int unit) {
      int found = 0;
      for (int k = 0; k < length; ++k) if (a[k] / unit * b[k] != 0) found = a[k] / unit * b[k];
      return found;
    })");
  for (std::size_t count = 1; count <= 4; ++count) {
    const Context context = first_devices(count);
    expect_last_products(pairs, context);
    expect_all_devices_ran(context, "all_pairs_last");
  }
}

TEST(AllPairs, ZipsAndReducesInOrder) {
  const std::string shared =
      "#ifndef T\n#define T int\nstruct Unused { T i; };\n#endif\nT same(T x) { return x; }\n";
  AllPairs<int(int, int)> pairs(
      Zip<int(int, int)>(shared + "int f(int a, int b, int unit) { return a / unit * b; }"),
      Reduce<int>(shared + "T f(T a, T b) { return b != 0 ? same(b) : a; }", 0));
  for (const Tuning tuning : tunings) {
    const Context context = first_devices(2);
    pairs.tune(tuning);
    expect_last_products(pairs, context);
    expect_all_devices_ran(context, "all_pairs_f");
  }
}

} // namespace
} // namespace clcl::test
