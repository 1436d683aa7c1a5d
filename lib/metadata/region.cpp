#include "metadata/region.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace clcl::metadata {
namespace {

using Band = Region::Band;
using Ranges = std::vector<Range>;

/// Appends a range that starts no earlier than the last one.
void append(Ranges &ranges, Range range) {
  if (range.empty()) return;
  if (!ranges.empty() && ranges.back().end >= range.begin)
    ranges.back().end = std::max(ranges.back().end, range.end);
  else
    ranges.push_back(range);
}

/// The runs of the band's pattern inside `window`, which may reach beyond the band.
Ranges unroll(const Band &band, Range window) {
  if (band.period == 0) return {window};
  Ranges runs;
  for (auto base = window.begin - window.begin % band.period; base < window.end;
       base += band.period)
    for (const Range &run : band.pattern)
      append(runs,
             {std::max(base + run.begin, window.begin), std::min(base + run.end, window.end)});
  return runs;
}

/// How many offsets below `limit` the band's pattern selects.
std::uint64_t count_below(const Band &band, std::uint64_t limit) {
  if (band.period == 0) return limit;
  const std::uint64_t periods = limit / band.period;
  const std::uint64_t rest = limit % band.period;
  std::uint64_t count = 0;
  for (const Range &run : band.pattern)
    count += periods * run.size() + std::clamp(rest, run.begin, run.end) - run.begin;
  return count;
}

/// Shrinks the range of a strided band to its first and last byte.
Range tighten(const Band &band) {
  const std::uint64_t head = band.range.begin % band.period;
  const auto first = std::ranges::upper_bound(band.pattern, head, {}, &Range::end);
  const std::uint64_t begin =
      first == band.pattern.end() ? band.period + band.pattern[0].begin : first->begin;
  Range tight{band.range.begin - head + std::max(head, begin), band.range.end};

  const std::uint64_t tail = band.range.end % band.period;
  const std::uint64_t base = band.range.end - tail;
  const auto after = std::ranges::lower_bound(band.pattern, tail, {}, &Range::begin);
  if (after != band.pattern.begin())
    tight.end = base + std::min(tail, std::prev(after)->end);
  else
    tight.end = base == 0 ? 0 : base - band.period + band.pattern.back().end;
  return tight;
}

/// Whether `band` would hold exactly `next` if it were extended to the end of `next`.
bool continues(const Band &band, const Band &next) {
  if (band.period == 0) return next.period == 0 && band.range.end == next.range.begin;
  if (count_below(band, next.range.begin) != count_below(band, band.range.end)) return false;
  if (next.period != 0) return band.period == next.period && band.pattern == next.pattern;
  return count_below(band, next.range.end) - count_below(band, next.range.begin) ==
         next.range.size();
}

/// Appends a band that lies after all others, in its simplest form.
void append(std::vector<Band> &bands, Band band) {
  if (band.period != 0) {
    if (band.pattern.empty()) return;
    if (band.pattern[0].size() == band.period) return append(bands, {band.range});
    band.range = tighten(band);
  }
  if (band.range.empty()) return;
  if (!bands.empty() && continues(bands.back(), band)) {
    bands.back().range.end = band.range.end;
  } else if (band.period != 0 && band.range.size() <= band.period) {
    for (const Range &run : unroll(band, band.range)) append(bands, {run});
  } else {
    bands.push_back(std::move(band));
  }
}

/// Calls `visit(piece, a, b)` for consecutive pieces of `window`, with the elements of the two
/// sorted lists that cover the piece, or null.
template <class T, class RangeOf, class Visit>
void sweep(std::span<const T> a, std::span<const T> b, Range window, RangeOf range_of,
           Visit visit) {
  for (std::uint64_t at = window.begin; at < window.end;) {
    std::uint64_t until = window.end;
    const auto covering = [&](std::span<const T> &list) -> const T * {
      while (!list.empty() && range_of(list[0]).end <= at) list = list.subspan(1);
      if (list.empty()) return nullptr;
      const Range range = range_of(list[0]);
      until = std::min(until, range.begin <= at ? range.end : range.begin);
      return range.begin <= at ? list.data() : nullptr;
    };
    const T *in_a = covering(a);
    const T *in_b = covering(b);
    visit(Range{at, until}, in_a, in_b);
    at = until;
  }
}

std::span<const Band> overlapping(const std::vector<Band> &bands, Range window) {
  const auto first = std::ranges::partition_point(
      bands, [&](const Band &band) { return band.range.end <= window.begin; });
  const auto last = std::partition_point(
      first, bands.end(), [&](const Band &band) { return band.range.begin < window.end; });
  return {first, last};
}

/// The period of two bands together, or 0 if `piece` is too short for it to repeat.
std::uint64_t common_period(const Band *a, const Band *b, Range piece) {
  const std::uint64_t p = a != nullptr ? a->period : 0;
  const std::uint64_t q = b != nullptr ? b->period : 0;
  if (p == 0 || q == 0 || p == q) return std::max(p, q);
  const std::uint64_t factor = p / std::gcd(p, q);
  return factor <= piece.size() / q ? factor * q : 0;
}

} // namespace

Region::Region(Range range) { append(bands_, {range}); }

Region::Region(const Stripes &stripes) {
  if (stripes.count == 0 || stripes.length == 0) return;
  Band band{{stripes.offset, stripes.end()}};
  if (stripes.count > 1 && stripes.length < stripes.pitch) {
    band.period = stripes.pitch;
    const std::uint64_t begin = stripes.offset % stripes.pitch;
    const std::uint64_t end = begin + stripes.length;
    if (end > band.period) band.pattern.push_back({0, end - band.period});
    band.pattern.push_back({begin, std::min(end, band.period)});
  }
  append(bands_, std::move(band));
}

Region Region::repeat(const Region &pattern, std::uint64_t pitch, std::uint64_t count) {
  if (count == 0 || pattern.empty()) return {};
  if (count == 1 || pitch == 0) return pattern;
  Region result;
  for (const Band &band : pattern.bands_) {
    // Copies that carry on where the last one ended keep the band's own period.
    if (band.period != 0 && pitch % band.period == 0) {
      Band twice = band;
      twice.range.end = std::max(band.range.end, band.range.begin + pitch);
      if (count_below(twice, twice.range.end) == count_below(band, band.range.end)) {
        twice.range.end = band.range.end + (count - 1) * pitch;
        Region copies;
        copies.bands_.push_back(std::move(twice));
        result |= copies;
        continue;
      }
    }
    const Ranges runs = unroll(band, band.range);
    std::vector<Region> parts;
    parts.reserve(runs.size());
    for (const Range &run : runs) parts.emplace_back(Stripes{run.begin, run.size(), pitch, count});
    if (band.range.size() <= pitch) {
      // The copies do not meet, so one pattern describes them all.
      Band all{{band.range.begin, band.range.end + (count - 1) * pitch}, pitch};
      Ranges folded;
      for (const Region &part : parts)
        for (const Range &run : unroll(part.bands_[0], {0, pitch})) folded.push_back(run);
      std::ranges::sort(folded, {}, &Range::begin);
      for (const Range &run : folded) append(all.pattern, run);
      parts.assign(1, {});
      append(parts[0].bands_, std::move(all));
    }
    for (const Region &part : parts) result |= part;
  }
  return result;
}

std::uint64_t Region::size() const {
  std::uint64_t total = 0;
  for (const Band &band : bands_)
    total += count_below(band, band.range.end) - count_below(band, band.range.begin);
  return total;
}

Range Region::hull() const {
  return empty() ? Range{} : Range{bands_.front().range.begin, bands_.back().range.end};
}

bool Region::strided() const {
  return std::ranges::any_of(bands_, [](const Band &band) { return band.period != 0; });
}

std::size_t Region::complexity() const {
  std::size_t total = 0;
  for (const Band &band : bands_) total += std::max<std::size_t>(band.pattern.size(), 1);
  return total;
}

std::uint64_t Region::count_within(Range range) const {
  if (range.empty()) return 0;
  std::uint64_t found = 0;
  for (const Band &band : overlapping(bands_, range))
    found += count_below(band, std::min(range.end, band.range.end)) -
             count_below(band, std::max(range.begin, band.range.begin));
  return found;
}

bool Region::contains(const Region &other) const {
  return contains(other.hull()) || (other - *this).empty();
}

bool Region::intersects(const Region &other) const { return !(*this & other).empty(); }

Region Region::coarse() const {
  Region result;
  for (const Band &band : bands_) append(result.bands_, {band.range});
  return result;
}

Region Region::solid() const {
  Region result;
  for (const Band &band : bands_)
    if (band.period == 0) append(result.bands_, band);
  return result;
}

Region Region::shifted(std::uint64_t distance) const {
  Region result = *this;
  for (Band &band : result.bands_) {
    band.range = {band.range.begin + distance, band.range.end + distance};
    if (band.period == 0) continue;
    const std::uint64_t start = band.period - distance % band.period;
    band.pattern = unroll(band, {start, start + band.period});
    for (Range &run : band.pattern) run = {run.begin - start, run.end - start};
  }
  return result;
}

std::vector<Stripes> Region::stripes() const {
  std::vector<Stripes> result;
  const auto add_row = [&](Range row) { result.push_back({row.begin, row.size(), row.size(), 1}); };
  for (const Band &band : bands_) {
    if (band.period == 0) {
      add_row(band.range);
      continue;
    }
    // Only the first row can start in the middle of a run; periods are counted from after it.
    const Range head = unroll(band, {band.range.begin, band.range.begin + band.period})[0];
    const bool cut =
        band.range.begin > 0 && count_below(band, head.begin) != count_below(band, head.begin - 1);
    if (cut || head.begin == 0) add_row(head);
    const std::uint64_t start = cut || head.begin == 0 ? head.end : head.begin;
    for (const Range &run : unroll(band, {start, start + band.period})) {
      const std::uint64_t whole =
          run.end > band.range.end ? 0 : (band.range.end - run.end) / band.period + 1;
      if (whole > 0)
        result.push_back({run.begin, run.size(), whole > 1 ? band.period : run.size(), whole});
      const Range tail{run.begin + whole * band.period, band.range.end};
      if (!tail.empty()) add_row(tail);
    }
  }
  return result;
}

Region Region::combine(const Region &a, const Region &b, Operation operation, Range window) {
  const auto keeps = [operation](bool in_a, bool in_b) {
    if (operation == Operation::Union) return in_a || in_b;
    return in_a && in_b == (operation == Operation::Intersection);
  };
  Region result;
  const auto combine_bands = [&](Range piece, const Band *x, const Band *y) {
    if ((x == nullptr || x->period == 0) && (y == nullptr || y->period == 0)) {
      if (keeps(x != nullptr, y != nullptr)) append(result.bands_, {piece});
      return;
    }
    Band band{piece, common_period(x, y, piece)};
    const Range span = band.period != 0 ? Range{0, band.period} : piece;
    const Ranges xs = x != nullptr ? unroll(*x, span) : Ranges{};
    const Ranges ys = y != nullptr ? unroll(*y, span) : Ranges{};
    sweep<Range>(xs, ys, span, std::identity{}, [&](Range run, const Range *p, const Range *q) {
      if (keeps(p != nullptr, q != nullptr)) append(band.pattern, run);
    });
    if (band.period != 0) return append(result.bands_, std::move(band));
    for (const Range &run : band.pattern) append(result.bands_, {run});
  };
  sweep<Band>(
      overlapping(a.bands_, window), overlapping(b.bands_, window), window,
      [](const Band &band) { return band.range; }, combine_bands);
  return result;
}

void Region::update(const Region &other, Operation operation) {
  if (other.empty()) return;
  // Only the bands that meet `other` change, and their neighbours, which may join them.
  Range window = other.hull();
  const std::span<const Band> met = overlapping(bands_, window);
  auto first = bands_.begin() + (met.data() - bands_.data());
  auto last = first + std::ssize(met);
  if (first != bands_.begin()) --first;
  if (last != bands_.end()) ++last;
  if (first != last)
    window = {std::min(window.begin, first->range.begin),
              std::max(window.end, std::prev(last)->range.end)};
  Region changed = combine(*this, other, operation, window);
  bands_.insert(bands_.erase(first, last), std::make_move_iterator(changed.bands_.begin()),
                std::make_move_iterator(changed.bands_.end()));
}

Region &Region::operator|=(const Region &other) {
  if (empty()) return *this = other;
  if (!contains(other.hull())) update(other, Operation::Union);
  return *this;
}

Region &Region::operator-=(const Region &other) {
  if (other.bands_.size() == 1 && other.contains(hull()))
    bands_.clear();
  else if (!overlapping(bands_, other.hull()).empty())
    update(other, Operation::Difference);
  return *this;
}

Region operator&(const Region &a, const Region &b) {
  const Range window{std::max(a.hull().begin, b.hull().begin),
                     std::min(a.hull().end, b.hull().end)};
  return window.empty() ? Region{} : Region::combine(a, b, Region::Operation::Intersection, window);
}

Region operator-(const Region &a, const Region &b) {
  if (a.empty() || b.empty()) return a;
  return Region::combine(a, b, Region::Operation::Difference, a.hull());
}

} // namespace clcl::metadata
