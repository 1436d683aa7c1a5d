// What is mapped, what moves, and what the host sees.
#include "loops.hpp"

#include <numeric>
#include <sys/mman.h>
#include <thread>

namespace clcl::test {
namespace {

constexpr long length = 100;
const Clauses blocking{{0, 1, 2}, ClclSpreadStatic, 7};
const Clauses in_background{{2, 3}, ClclSpreadStatic, 5, ClclSpreadNowait};

ClclSpreadRegion *enter_region(const Ints &devices = {}) {
  return clcl_spread_enter("app.c", 5, devices.data(), int(devices.size()));
}

void map_all(ClclSpreadRegion *region, const Ints &array, int direction) {
  clcl_spread_map(region, "array", array.data(), sizeof(int), 0, long(array.size()), direction);
}

/// Sweeps from one array to the other and back.
void sweep(Ints &a, Ints &b, int times, const std::function<void(const Stencil &)> &run) {
  for (int i = 0; i < times; ++i)
    run({(i % 2 == 0 ? a : b).data(), (i % 2 == 0 ? b : a).data(), 1, long(a.size()) - 1, 1});
}

Ints swept_serially(long size, int times) {
  Ints a = squares(size);
  Ints b(size);
  sweep(a, b, times, &Stencil::run_serially);
  return a;
}

TEST(SpreadData, NothingOutsideTheSectionsIsTouched) {
  const long page = sysconf(_SC_PAGESIZE);
  const long count = page / long(sizeof(int));
  auto *pages =
      static_cast<int *>(mmap(nullptr, 5 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  int *in = pages + count;
  int *out = pages + 3 * count;
  for (int *array : {in, out}) mprotect(array, page, PROT_READ | PROT_WRITE);
  std::iota(in, in + count, 0);
  mprotect(in, page, PROT_READ);
  for (const Clauses &clauses : {blocking, in_background})
    for (const int inferred : {0, int(ClclSpreadInfer)})
      for (const long lower : {-5000, 1 << 30}) {
        std::fill_n(out, count, -1);
        Stencil{in - lower,
                out - lower,
                lower + 1,
                lower + count - 1,
                1,
                ClclSpreadTo | inferred,
                ClclSpreadFrom | inferred}
            .run(clauses);
        clcl_spread_wait();
        for (long i = 0; i < count; ++i)
          ASSERT_EQ(out[i], i == 0 || i == count - 1 ? -1 : 2 * i + 1);
      }
  munmap(pages, 5 * page);
}

TEST(SpreadData, ArraysMayAlias) {
  for (const Clauses &clauses : {blocking, in_background}) {
    Ints a = squares(length);
    Ints expected = a;
    Stencil{a.data(), a.data(), 0, length}.run(clauses);
    clcl_spread_wait();
    Stencil{expected.data(), expected.data(), 0, length}.run_serially();
    EXPECT_EQ(a, expected);
  }
}

TEST(SpreadData, DataThatIsOnlySentStaysAsItIsOnTheHost) {
  const Ints in = squares(length);
  Ints out(length, -1);
  for (const Clauses &clauses : {blocking, in_background})
    Stencil{in.data(), out.data(), 0, length, 0, ClclSpreadTo, ClclSpreadTo}.run(clauses);
  clcl_spread_wait();
  EXPECT_EQ(out, Ints(length, -1));
}

TEST(SpreadData, ALoopSeesWhatTheHostWroteSinceTheLast) {
  Ints in(length);
  Ints out(length);
  for (int round = 0; round < 12; ++round) {
    std::ranges::fill(in, round);
    Stencil{in.data(), out.data(), 0, length}.run(round < 6 ? Clauses{{1}} : in_background);
    clcl_spread_wait();
    EXPECT_EQ(out, Ints(length, 2 * round + 1));
  }
}

TEST(SpreadData, NowaitLoopsPassDataOnAndADependentLoopCompletesThem) {
  Ints a = squares(length);
  Ints b(length);
  int step = 0;
  sweep(a, b, 16, [&](const Stencil &stencil) {
    ++step;
    stencil.run({{step % 4, (step + 1) % 4},
                 step % 3 == 0 ? ClclSpreadDynamic : ClclSpreadStatic,
                 3 + step,
                 step < 16 ? ClclSpreadNowait : ClclSpreadDepend});
  });
  EXPECT_EQ(a, swept_serially(length, 16));
}

TEST(SpreadData, ManyNowaitLoopsMayExtendEachOthersSections) {
  Ints a(100'000);
  Ints expected = a;
  for (long upper = 2000; upper <= long(a.size()); upper += 2000) {
    const long lower = upper % 20'000 == 0 ? 0 : upper - 2000;
    Stencil{a.data(), a.data(), lower, upper}.run(
        {{0, 1}, ClclSpreadStatic, 1024, ClclSpreadNowait});
    Stencil{expected.data(), expected.data(), lower, upper}.run_serially();
  }
  clcl_spread_wait();
  EXPECT_EQ(a, expected);
}

TEST(SpreadData, ThreadsMayShareAnInput) {
  const Ints in = squares(4 * length + 2);
  Ints out(in.size());
  Ints expected = out;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t)
    threads.emplace_back([&, t] {
      for (int round = 0; round < 40; ++round) {
        Stencil{in.data(), out.data(), 1 + t * length, 1 + (t + 1) * length, 1}.run(
            (round + t) % 2 == 0 ? blocking : in_background);
        clcl_spread_wait();
      }
    });
  for (std::thread &thread : threads) thread.join();
  Stencil{in.data(), expected.data(), 1, 1 + 4 * length, 1}.run_serially();
  EXPECT_EQ(out, expected);
}

TEST(SpreadData, IndirectWritesNeedASectionOrARegion) {
  Ints places(length);
  Ints expected(length);
  for (int i = 0; i < length; ++i) expected[places[i] = int(i * 37L % length)] = i;
  Ints out(length);
  expect_error([&] { scatter(places, out.data(), ClclSpreadToFrom | ClclSpreadInfer, blocking); },
               "app.c:12: error: cannot tell which elements of 'out'");
  for (const Clauses &clauses : {blocking, in_background}) {
    std::ranges::fill(out, -1);
    scatter(places, out.data(), ClclSpreadToFrom, clauses);
    clcl_spread_wait();
    EXPECT_EQ(out, expected);

    std::ranges::fill(out, -1);
    ClclSpreadRegion *region = enter_region();
    map_all(region, out, ClclSpreadFrom);
    scatter(places, out.data(), ClclSpreadToFrom | ClclSpreadInfer, clauses);
    clcl_spread_leave(region);
    EXPECT_EQ(out, expected);
  }
}

TEST(SpreadData, OnlyChangedBytesOfAGuessedSectionReturn) {
  const long page = sysconf(_SC_PAGESIZE);
  const long count = page / long(sizeof(int));
  auto *out = static_cast<int *>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(out + count, page, PROT_READ);
  Ints wanted(2 * count);
  std::fill_n(wanted.begin(), count, 1);
  for (const Clauses &clauses :
       {Clauses{{0, 1}}, Clauses{{0, 1}, ClclSpreadStatic, 0, ClclSpreadNowait}}) {
    std::fill_n(out, count, -1);
    scatter(wanted, out, ClclSpreadToFrom | ClclSpreadInfer, clauses, "mark");
    clcl_spread_wait();
    for (long i = 0; i < count; ++i) ASSERT_EQ(out[i], i);
  }
  munmap(out, 2 * page);
}

TEST(SpreadData, ARegionMovesOnlyHalosBetweenLoops) {
  constexpr long size = 4090;
  constexpr int sweeps = 10;
  const auto seen = observe([] {
    Ints a = squares(size);
    Ints b(size);
    ClclSpreadRegion *region = enter_region({1, 0});
    map_all(region, a, ClclSpreadToFrom);
    map_all(region, b, ClclSpreadTo);
    int step = 0;
    sweep(a, b, sweeps, [&](const Stencil &stencil) {
      stencil.run({.flags = ++step > sweeps / 2 ? ClclSpreadNowait : 0});
    });
    clcl_spread_leave(region);
    EXPECT_EQ(a, swept_serially(size, sweeps));
    EXPECT_EQ(b, Ints(size));
  });
  // `a` goes out and comes back. In each sweep, two elements go down and up again.
  EXPECT_GE(seen.bytes_moved, sizeof(int) * 2 * size);
  EXPECT_LE(seen.bytes_moved, sizeof(int) * (2 * size + 4L * sweeps + 4));
  EXPECT_THAT(seen.groups, testing::ElementsAre(640, 640, 0, 0));
}

TEST(SpreadData, RegionsNestAndTheOutermostDirectionCounts) {
  Ints a = squares(length);
  Ints b(length);
  Ints c(length);
  ClclSpreadRegion *outer = enter_region();
  clcl_spread_map(outer, "a", a.data(), sizeof(int), 0, 60, ClclSpreadTo);
  clcl_spread_map(outer, "a", a.data(), sizeof(int), 50, 50, ClclSpreadTo);
  map_all(outer, b, ClclSpreadAlloc);
  Stencil{a.data(), b.data(), 0, length}.run(in_background);
  ClclSpreadRegion *inner = enter_region();
  map_all(inner, a, ClclSpreadFrom);
  Stencil{b.data(), a.data(), 0, length}.run(blocking);
  clcl_spread_leave(inner);
  Stencil{a.data(), c.data(), 0, length}.run(blocking);
  clcl_spread_leave(outer);
  EXPECT_EQ(a, squares(length));
  EXPECT_EQ(b, Ints(length));
  for (long i = 0; i < length; ++i) ASSERT_EQ(c[i], 8 * a[i] + 7);
}

// As when a library is unloaded, and another takes its place.
TEST(SpreadData, ALoopAtTheAddressOfAnotherRunsItsOwnKernel) {
  std::string text = "kernel void set(long first, long count, global int *part, long at) { "
                     "part[first - at + get_global_id(0)] = 0; }";
  const ClclSpreadLoop loop{"app.c", 1, text.c_str(), nullptr, nullptr, "set", ClclSpreadStatic, 0};
  for (const int value : {1, 2}) {
    text[text.rfind(';') - 1] = char('0' + value);
    int cell = 0;
    const int device = 0;
    ClclSpread *spread = clcl_spread_begin(&loop, 1, &device, 1, 0, nullptr);
    clcl_spread_array(spread, "cell", &cell, sizeof cell, ClclSpreadFrom | ClclSpreadInfer);
    clcl_spread_end(spread);
    EXPECT_EQ(cell, value);
  }
}

TEST(SpreadData, MissingDataIsLocated) {
  const Ints in = squares(length);
  Ints out(length);
  Stencil stencil{in.data(), out.data(), 1, length - 1, 1};
  expect_error(
      [&] {
        stencil.mapped_halo = 0;
        stencil.run(blocking);
      },
      R"(app.c:12: error: the section in\[1:7\] misses in\[0\], .* iterations 0 to 6)");
  expect_error(
      [&] {
        clcl_spread_map(enter_region(), "in", in.data(), sizeof(int), 0, 50, ClclSpreadTo);
        stencil.run(blocking);
      },
      R"(app.c:12: error: the loop needs in\[0:100\], .* app.c:5 has only in\[0:50\])");
  expect_error(
      [&] {
        clcl_spread_map(enter_region(), "in", in.data(), sizeof(int), 0, 50, ClclSpreadTo);
        map_all(enter_region(), in, ClclSpreadTo);
      },
      R"(app.c:5: error: the section array\[0:100\] extends array\[0:50\])");
}

} // namespace
} // namespace clcl::test
