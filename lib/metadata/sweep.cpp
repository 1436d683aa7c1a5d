#include "metadata/sweep.hpp"

#include <numeric>
#include <tuple>

namespace clcl::metadata {
namespace {

/// The most runs that a pattern may have when it is repeated side by side, and interleaved.
constexpr std::uint64_t max_runs = 128;
constexpr std::uint64_t max_interleaved_runs = 16;
constexpr std::size_t max_complexity = 256;
constexpr Wide max_offset = power_of_two(61);

std::uint64_t count_runs(const std::vector<Stripes> &pieces) {
  std::uint64_t runs = 0;
  for (const Stripes &piece : pieces) runs += piece.count;
  return runs;
}

/// A set of bytes under construction. It stays a `Stripes` while it can, which allocates nothing.
class Pattern {
public:
  Pattern(std::uint64_t offset, std::uint64_t size) : simple_{offset, size, size, 1} {}

  Range hull() const { return general_ ? general_->hull() : Range{simple_.offset, simple_.end()}; }
  bool exact() const { return exact_; }
  Region region() const { return general_ ? *general_ : Region(simple_); }

  void repeat(std::uint64_t pitch, std::uint64_t count) {
    if (!general_ && simple_.count == 1) {
      if (pitch > simple_.length)
        simple_ = {simple_.offset, simple_.length, pitch, count};
      else
        simple_.pitch = simple_.length += (count - 1) * pitch;
      return;
    }
    if (!general_ && pitch % simple_.pitch == 0 && pitch / simple_.pitch <= simple_.count) {
      simple_.count += (count - 1) * (pitch / simple_.pitch);
      return;
    }
    const std::uint64_t runs = general_ ? count_runs(general_->stripes()) : simple_.count;
    const Range extent = hull();
    if (runs <= (extent.size() <= pitch ? max_runs : max_interleaved_runs)) {
      general_ = Region::repeat(region(), pitch, count);
      return;
    }
    *this = Pattern(extent.begin, extent.size());
    exact_ = false;
    repeat(pitch, count);
  }

  void clip(Range window) {
    const Range extent = hull();
    window = {std::max(window.begin, extent.begin), std::min(window.end, extent.end)};
    if (window == extent) return;
    if (!general_ && simple_.count == 1 && !window.empty())
      simple_ = {window.begin, window.size(), window.size(), 1};
    else
      general_ = window.empty() ? Region{} : region() & window;
  }

private:
  Stripes simple_;
  std::optional<Region> general_;
  bool exact_ = true;
};

struct Axis {
  std::uint64_t pitch;
  std::uint64_t count;
  const Part *part;    ///< Null for a term that no fact bounds.
  std::uint64_t order; ///< The smallest pitch in its part.
};

/// The axes from fine to coarse, those of one part together.
std::vector<Axis> axes_of(const Space &space, const Decomposition &split) {
  std::vector<Axis> axes;
  axes.reserve(Form::max_terms);
  const auto add = [&](const Form &form, Wide factor, const Part *part) {
    const auto pitch = [&](unsigned i) {
      return static_cast<std::uint64_t>(magnitude(factor * form.coefficients[i]));
    };
    std::uint64_t finest = UINT64_MAX;
    for (unsigned i = 0; i < form.size; ++i) finest = std::min(finest, pitch(i));
    for (unsigned i = 0; i < form.size; ++i) {
      const auto count = static_cast<std::uint64_t>(space.range_of(form.variables[i]).width() + 1);
      axes.push_back({pitch(i), count, part, part != nullptr ? finest : pitch(i)});
    }
  };
  add(split.rest, 1, nullptr);
  for (const Part &part : split.parts) add(part.form, part.factor, &part);
  std::ranges::sort(axes, {}, [](const Axis &axis) {
    return std::tuple(axis.order, reinterpret_cast<std::uintptr_t>(axis.part), axis.pitch);
  });
  return axes;
}

/// Whether all variables are free and each occurs once, so that the axes are independent.
bool independent(const Space &space, const Decomposition &split) {
  if (!space.all_free(split.rest)) return false;
  for (const Part &part : split.parts) {
    if (!space.all_free(part.form) || share_variable(part.form, split.rest)) return false;
    for (const Part &other : split.parts)
      if (&other != &part && share_variable(part.form, other.form)) return false;
  }
  return true;
}

Range clamped(Wide begin, Wide end, Wide limit) {
  return {static_cast<std::uint64_t>(std::clamp<Wide>(begin, 0, limit)),
          static_cast<std::uint64_t>(std::clamp<Wide>(end, 0, limit))};
}

Region shifted_down(const Region &region, std::uint64_t distance) {
  Region result;
  for (Stripes piece : region.stripes()) {
    piece.offset -= distance;
    result |= Region(piece);
  }
  return result;
}

/// The bytes of the decomposed offset that lie in `window`.
Swept sweep_parts(const Space &space, const Decomposition &split, std::uint64_t size,
                  Range window) {
  Interval span = space.plain_range(split.rest);
  for (const Part &part : split.parts)
    span = span + space.plain_range(part.form).times(part.factor);
  if (!Interval{-max_offset / 2, max_offset / 2}.contains(span)) return {window, false};

  // Regions have no negative offsets, so a pattern that starts before the buffer is built higher.
  const auto lift = static_cast<std::uint64_t>(std::max<Wide>(-span.low, 0));
  Pattern pattern(static_cast<std::uint64_t>(span.low + lift), size);
  bool exact = split.complete && independent(space, split);
  const std::vector<Axis> axes = axes_of(space, split);
  for (std::size_t i = 0; i < axes.size() && !pattern.hull().empty();) {
    const Part *part = axes[i].part;
    const Range inner = pattern.hull();
    do pattern.repeat(axes[i].pitch, axes[i].count);
    while (++i < axes.size() && part != nullptr && axes[i].part == part);
    if (part == nullptr) continue;
    const Wide start = space.plain_range(part->form).times(part->factor).low;
    const Interval allowed = part->bounds.times(part->factor);
    pattern.clip(clamped(inner.begin + allowed.low - start, inner.end + allowed.high - start,
                         max_offset * 2));
    // A copy wider than the step reaches into the window from outside.
    exact = exact && inner.size() <= magnitude(part->factor);
  }
  pattern.clip({window.begin + lift, window.end + lift});
  Region bytes = pattern.region();
  if (bytes.complexity() > max_complexity) return {window, false};
  return {lift == 0 ? std::move(bytes) : shifted_down(bytes, lift), exact && pattern.exact()};
}

/// Whether the periods of two strided regions have a small common multiple.
bool commensurate(const std::vector<Stripes> &a, const std::vector<Stripes> &b) {
  Wide common = 1;
  std::uint64_t finest = UINT64_MAX;
  for (const std::vector<Stripes> *pieces : {&a, &b}) {
    bool periodic = false;
    for (const Stripes &piece : *pieces) {
      if (piece.count == 1) continue;
      periodic = true;
      common *= piece.pitch / std::gcd(static_cast<std::uint64_t>(common), piece.pitch);
      finest = std::min(finest, piece.pitch);
      if (common > max_offset || common / finest > max_interleaved_runs) return false;
    }
    if (!periodic) return false;
  }
  return true;
}

void add_rows(Region &region, const std::vector<Stripes> &pieces) {
  for (const Stripes &piece : pieces)
    for (std::uint64_t row = 0, at = piece.offset; row < piece.count; ++row, at += piece.pitch)
      region |= Range{at, at + piece.length};
}

} // namespace

Swept sweep(const Space &space, const Form &offset, std::uint64_t size, std::uint64_t limit) {
  const Interval range = space.plain_range(offset);
  const Range window = clamped(range.low, range.high + size, std::min<Wide>(limit, max_offset));
  if (window.empty() || size == 0) return {{}, true};
  const Decomposition split = space.decompose(offset);
  Swept swept = sweep_parts(space, split, size, window);
  if (!swept.exact && !split.parts.empty() && !swept.bytes.empty()) {
    // A part forgets how its variables relate to the rest, so the plain form may do better.
    Swept plain = sweep_parts(space, {offset}, size, swept.bytes.hull());
    if (plain.bytes.size() < swept.bytes.size()) swept.bytes = std::move(plain.bytes);
  }
  swept.exact = swept.exact && space.exact();
  return swept;
}

void unite(Region &region, const Region &more, Rounding rounding) {
  if (region.empty()) {
    region = more;
    return;
  }
  if (region.strided() && more.strided() && region.hull().begin < more.hull().end &&
      more.hull().begin < region.hull().end) {
    const std::vector<Stripes> have = region.stripes();
    const std::vector<Stripes> add = more.stripes();
    if (commensurate(have, add)) {
      region |= more;
    } else if (count_runs(add) <= max_interleaved_runs) {
      add_rows(region, add);
    } else if (count_runs(have) <= max_interleaved_runs) {
      region = more;
      add_rows(region, have);
    } else if (rounding == Rounding::Outwards) {
      region |= more.coarse();
    }
  } else {
    region |= more;
  }
  if (region.complexity() <= max_complexity) return;
  region = rounding == Rounding::Outwards ? region.coarse() : region.solid();
}

} // namespace clcl::metadata
