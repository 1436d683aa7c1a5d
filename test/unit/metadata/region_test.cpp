#include "metadata/region.hpp"

#include <bitset>
#include <gtest/gtest.h>
#include <random>

namespace clcl::metadata {
namespace {

using Bits = std::bitset<4096>;

Bits bits_of(const Region &region) {
  Bits bits;
  for (const Stripes &stripes : region.stripes())
    for (std::uint64_t row = 0; row < stripes.count; ++row)
      for (std::uint64_t i = 0; i < stripes.length; ++i) {
        const std::uint64_t at = stripes.offset + row * stripes.pitch + i;
        EXPECT_FALSE(bits.test(at)) << "stripes overlap at " << at;
        bits.set(at);
      }
  return bits;
}

std::pair<Region, Bits> random_region(std::mt19937 &random) {
  const std::uint64_t begin = random() % 200;
  Region region = Range{begin, begin + 1 + random() % 12};
  Bits bits = bits_of(region);
  for (unsigned level = random() % 3; level > 0; --level) {
    const std::uint64_t pitch = random() % 2 != 0 ? 8 << random() % 4 : random() % 70;
    const std::uint64_t count = 1 + random() % 12;
    region = Region::repeat(region, pitch, count);
    const Bits once = bits;
    for (std::uint64_t i = 0; i < count; ++i) bits |= once << (i * pitch);
  }
  const std::uint64_t shift = random() % 50;
  return {region.shifted(shift), bits << shift};
}

TEST(Region, AgreesWithABitSet) {
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    auto [region, bits] = random_region(random);
    for (int step = 0; step < 6; ++step) {
      ASSERT_EQ(bits_of(region), bits) << "round " << round;
      ASSERT_EQ(region.size(), bits.count());
      if (bits.any()) {
        ASSERT_TRUE(bits.test(region.hull().begin) && bits.test(region.hull().end - 1));
      }
      ASSERT_TRUE(region.coarse().contains(region) && region.contains(region.solid()));
      const auto [other, other_bits] = random_region(random);
      ASSERT_EQ(region.intersects(other), (bits & other_bits).any());
      ASSERT_EQ(region.contains(other), (other_bits & ~bits).none());
      switch (random() % 5) {
      case 0: region = region & other, bits &= other_bits; break;
      case 1: region -= other, bits &= ~other_bits; break;
      case 2: region = other - region, bits = other_bits & ~bits; break;
      default: region |= other, bits |= other_bits;
      }
    }
  }
}

TEST(Region, ColumnsCostTheSameForAnyNumberOfRows) {
  constexpr std::uint64_t rows = 1'000'000'000;
  const Region left(Stripes{0, 100, 400, rows});
  const Region right = Region(Range{0, 400 * rows}) - left;
  EXPECT_EQ(right.stripes(), (std::vector<Stripes>{{100, 300, 400, rows}}));
  EXPECT_EQ((left | right).stripes(), (std::vector<Stripes>{{0, 400 * rows, 400 * rows, 1}}));
}

TEST(Region, RowsThatFillTheirPlanesKeepTheRowPitch) {
  const Region plane(Stripes{8, 16, 64, 1000});
  EXPECT_EQ(Region::repeat(plane, 64'000, 1000).stripes(),
            (std::vector<Stripes>{{8, 16, 64, 1'000'000}}));
}

} // namespace
} // namespace clcl::metadata
