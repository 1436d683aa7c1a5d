#include "plan/dispenser.hpp"
#include "plan/local_size.hpp"

#include <gtest/gtest.h>
#include <set>

namespace clcl::plan {
namespace {

std::vector<std::uint64_t> sizes_of(const std::vector<Chunk> &chunks) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(chunks.size());
  for (const Chunk &chunk : chunks) sizes.push_back(chunk.groups.count);
  return sizes;
}
using Sizes = std::vector<std::uint64_t>;

TEST(Division, BoxesCoverEveryRangeOnce) {
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    const Division division({3, 4, 5}, dimension);
    for (std::uint64_t first = 0; first < 60; ++first)
      for (std::uint64_t end = first + 1; end <= 60; ++end) {
        std::multiset<Index3> seen;
        for (const GroupRange range :
             {GroupRange{0, first}, {first, end - first}, {end, 60 - end}}) {
          ASSERT_LE(division.boxes(range).size(), 5);
          for (const Box &box : division.boxes(range))
            for (std::uint64_t i = 0; i < box.count[0] * box.count[1] * box.count[2]; ++i)
              seen.insert({box.first[0] + i % box.count[0],
                           box.first[1] + i / box.count[0] % box.count[1],
                           box.first[2] + i / box.count[0] / box.count[1]});
        }
        ASSERT_EQ(seen.size(), 60);
        ASSERT_EQ(std::set(seen.begin(), seen.end()).size(), 60);
        ASSERT_EQ(*seen.rbegin(), (Index3{2, 3, 4}));
      }
  }
}

TEST(Schedule, StaticSharesFollowWeightsInWholeLayers) {
  EXPECT_EQ(sizes_of(cut(weighted_schedule({1, 0, 3}), {80, 10, 3})), (Sizes{20, 60}));
  EXPECT_EQ(sizes_of(cut(weighted_schedule({1000, 1}), {10, 1, 2})), (Sizes{9, 1}));
  EXPECT_EQ(sizes_of(cut(parse_schedule("static"), {12, 6, 4})), (Sizes{3, 3, 3, 3}));
}

TEST(Schedule, FixedChunksGoRoundInOrder) {
  EXPECT_EQ(cut(parse_schedule("static,4"), {14, 7, 3}),
            (std::vector<Chunk>{{{0, 4}, 0}, {{4, 4}, 1}, {{8, 4}, 2}, {{12, 2}, 0}}));
}

TEST(Schedule, GuidedChunksShrinkToTheirMinimum) {
  const Sizes sizes = sizes_of(cut(parse_schedule("guided,5"), {100, 1, 2}));
  EXPECT_EQ(sizes, (Sizes{25, 18, 14, 10, 8, 6, 5, 5, 5, 4}));
}

TEST(Schedule, EveryDeviceGetsAFirstChunkIfThereAreEnoughGroups) {
  for (const char *name : {"static", "dynamic", "guided", "dynamic,1"})
    for (std::size_t devices = 1; devices <= 8; ++devices)
      for (std::uint64_t layer : {1, 3, 16})
        for (std::uint64_t groups = layer; groups < 40 * layer; groups += layer) {
          std::set<std::size_t> served;
          for (const Chunk &chunk : cut(parse_schedule(name), {groups, layer, devices}))
            if (chunk.device) served.insert(*chunk.device);
          ASSERT_EQ(served.size(), std::min<std::uint64_t>(devices, groups)) << name;
        }
}

TEST(Schedule, BadSchedulesAreRefused) {
  for (const char *text : {"", "fast", "static,", "static,0", "dynamic,-1", "guided,2x", "auto,4"})
    EXPECT_THROW(parse_schedule(text), std::invalid_argument) << text;
  EXPECT_THROW(weighted_schedule({0, 0}), std::invalid_argument);
  EXPECT_THROW(weighted_schedule({2, -1}), std::invalid_argument);
  EXPECT_THROW(cut(weighted_schedule({1, 1}), {8, 1, 3}), std::invalid_argument);
  EXPECT_THROW(cut(parse_schedule("dynamic,1"), {1ULL << 40, 1, 2}), std::invalid_argument);
  for (const Chunk wrong : {Chunk{{0, 7}}, Chunk{{0, 9}}, Chunk{{1, 8}}, Chunk{{0, 8}, 2}})
    EXPECT_THROW(cut([&](const Workload &) { return std::vector{wrong}; }, {8, 1, 2}),
                 std::invalid_argument);
}

TEST(LocalSize, DividesTheRangeWithinTheLimits) {
  const GroupLimits limits{1024, {1024, 1024, 64}};
  EXPECT_EQ(choose_local_size({1 << 20, 1, 1}, limits, 2), (Index3{256, 1, 1}));
  EXPECT_EQ(choose_local_size({10007, 1, 1}, limits, 2), (Index3{1, 1, 1}));
  EXPECT_EQ(choose_local_size({4000, 1, 1}, limits, 2), (Index3{160, 1, 1}));
  EXPECT_EQ(choose_local_size({1, 1, 4096}, limits, 2), (Index3{1, 1, 64}));
  EXPECT_EQ(choose_local_size({64, 1, 1}, limits, 4), (Index3{16, 1, 1}));
  EXPECT_EQ(choose_local_size({1, 1, 1}, limits, 4), (Index3{1, 1, 1}));
}

std::vector<Piece> two_shares_of_four() {
  std::vector<Piece> pieces;
  for (std::uint64_t i = 0; i < 8; ++i) pieces.push_back({{{i, 1}, i / 4}});
  return pieces;
}

/// What `device` takes if it never has to wait, after the other has taken one piece.
Sizes taken_by_first(std::vector<double> group_seconds, bool reachable) {
  const std::vector<Piece> pieces = two_shares_of_four();
  Dispenser dispenser(pieces, 2, std::move(group_seconds));
  const auto allow = [&](const Piece &) { return reachable; };
  EXPECT_EQ(dispenser.next(1, allow), 4);
  Sizes taken;
  while (const auto piece = dispenser.next(0, allow)) taken.push_back(*piece);
  return taken;
}

TEST(Dispenser, TakesOverFromTheEndOnlyWhatItWouldFinishSooner) {
  EXPECT_EQ(taken_by_first({}, true), (Sizes{0, 1, 2, 3}));
  EXPECT_EQ(taken_by_first({1, 1}, true), (Sizes{0, 1, 2, 3, 7, 6, 5}));
  EXPECT_EQ(taken_by_first({3, 1}, true), (Sizes{0, 1, 2, 3, 7}));
  EXPECT_EQ(taken_by_first({1, 1}, false), (Sizes{0, 1, 2, 3}));
}

} // namespace
} // namespace clcl::plan
