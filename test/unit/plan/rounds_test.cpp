#include "imaginary_launch.hpp"
#include "plan/rounds.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

/// A stencil from `a` to `b` over 100 rows of 400 bytes.
class Rounds : public testing::Test {
protected:
  static constexpr std::uint64_t side = 100, row = 4 * side;

  Rounds() {
    for (const std::int64_t plus : {0, 100})
      launch.at(0, metadata::AccessKind::Read, 1, side, plus);
    launch.at(1, metadata::AccessKind::Write, 1, side);
  }

  /// Checks that the rounds fit and cover each chunk in order, and returns them.
  std::vector<Round> cut(std::vector<Chunk> chunks, const std::vector<Capacity> &capacities,
                         bool divisible = true) const {
    auto rounds = cut_into_rounds(launch.facts(), division, chunks, divisible, sizes, capacities);
    for (const Round &round : rounds)
      for (const auto &[groups, device] : round) {
        const Capacity &capacity = capacities[*device];
        EXPECT_TRUE(
            capacity.holds(windows(touch(launch.facts(), division, groups), sizes, capacity)));
        GroupRange &rest = chunks[*device].groups;
        EXPECT_EQ(groups.first, rest.first);
        rest = {groups.end(), rest.count - groups.count};
      }
    for (const Chunk &chunk : chunks) EXPECT_EQ(chunk.groups.count, 0U);
    return rounds;
  }

  std::string refusal(const Capacity &capacity, bool divisible) const {
    try {
      cut({{division.all(), 0}}, {capacity}, divisible);
    } catch (const std::length_error &error) {
      return error.what();
    }
    return {};
  }

  ImaginaryLaunch launch{side, side};
  Division division{{side, side, 1}, 1};
  std::vector<std::uint64_t> sizes{side * row, side *row};
};

TEST_F(Rounds, TakeAsManyWholeRowsAsFitWithTheirHalo) {
  const auto rounds = cut({{division.all(), 0}}, {{62 * row, UINT64_MAX}});
  ASSERT_EQ(rounds.size(), 4U);
  EXPECT_EQ(rounds[1][0].groups, (GroupRange{30 * side, 30 * side}));
}

TEST_F(Rounds, RespectTheLargestAllocation) {
  EXPECT_EQ(cut({{division.all(), 0}}, {{UINT64_MAX, 11 * row}})[0][0].groups.count, 10 * side);
}

TEST_F(Rounds, CutRowsThatDoNotFit) {
  EXPECT_EQ(cut({{{0, side}, 0}}, {{row + 80, UINT64_MAX}}).size(), 10U);
}

TEST_F(Rounds, GiveEachDeviceWhatItCanHold) {
  const auto rounds = cut({{{0, 50 * side}, 0}, {{50 * side, 50 * side}, 1}},
                          {{21 * row, UINT64_MAX}, {200 * row, UINT64_MAX}});
  ASSERT_EQ(rounds.size(), 5U);
  EXPECT_EQ(rounds[0].size(), 2U);
  EXPECT_EQ(rounds[1].size(), 1U);
}

TEST_F(Rounds, DivideWhereWindowsAreSmallest) {
  EXPECT_EQ(choose_compact_division(launch.facts()).dimension(), 1U);
  ImaginaryLaunch by_columns(side, side);
  by_columns.at(0, metadata::AccessKind::Write, side, 1);
  EXPECT_EQ(choose_compact_division(by_columns.facts()).dimension(), 0U);
}

TEST_F(Rounds, NameTheBufferThatIsInTheWay) {
  const Capacity capacity{50 * row, UINT64_MAX};
  EXPECT_NE(refusal(capacity, false).find("cannot be split"), std::string::npos);
  EXPECT_EQ(refusal(capacity, true), "");
  launch.anywhere(1, metadata::AccessKind::Read);
  EXPECT_NE(refusal(capacity, true).find("40000 of them in 'b'"), std::string::npos);
}

TEST(Windows, AreAlignedAndStayInTheirStorage) {
  const Capacity capacity{.alignment = 128};
  EXPECT_EQ(capacity.window({130, 260}, 1000), (Range{128, 384}));
  EXPECT_EQ(capacity.window({900, 999}, 1000), (Range{896, 1000}));
  EXPECT_EQ(capacity.window({}, 1000), (Range{0, 128}));
}

} // namespace
} // namespace clcl::plan
