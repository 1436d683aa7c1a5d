#include "plan/merge_plan.hpp"

#include "plan/lists.hpp"
#include "plan/tuning.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <limits>
#include <set>

namespace clcl::plan {
namespace {

using metadata::Access;
using metadata::AccessKind;
using metadata::AtomicOp;
using metadata::Footprint;

std::vector<Footprint> footprints_by_storage(const LaunchFacts &facts, const Division &division,
                                             GroupRange groups) {
  std::vector<Footprint> result(facts.storages);
  for (const Box &box : division.boxes(groups)) {
    const auto by_parameter = metadata::evaluate(facts.kernel, facts.grid, facts.arguments, box);
    for (const Binding &binding : facts.bindings) {
      Footprint &all = result[binding.storage];
      const Footprint &one = by_parameter[binding.parameter];
      all.may_read |= one.may_read.shifted(binding.range.begin);
      all.may_write |= one.may_write.shifted(binding.range.begin);
      all.must_write |= one.must_write.shifted(binding.range.begin);
    }
  }
  return result;
}

/// `reads`, with the gaps filled unless skipping them saves time.
Region transferable(const Region &reads) {
  if (!reads.strided()) return reads;
  Region coarse = reads.coarse();
  const bool short_rows = std::ranges::any_of(reads.stripes(), [](const Stripes &stripes) {
    return stripes.count > 1 && stripes.length < tuning.shortest_useful_row;
  });
  return short_rows || reads.size() > coarse.size() / 4 * 3 ? coarse : reads;
}

Touch contiguous_touch(const Footprint &footprint) {
  Region own = footprint.may_write.coarse();
  return {transferable(footprint.may_read) | (own - footprint.must_write.solid()), std::move(own)};
}

Touch strided_touch(const Footprint &footprint) {
  return {footprint.may_read | (footprint.may_write - footprint.must_write), footprint.may_write};
}

/// Whole elements, all of which start out the same on every device.
Touch contested_touch(const Footprint &footprint, std::uint64_t width, std::uint64_t limit) {
  Region own;
  for (const Stripes &row : footprint.may_write.coarse().stripes())
    own |= Range{round_down(row.offset, width), std::min(limit, round_up(row.end(), width))};
  return {transferable(footprint.may_read) | own, own};
}

/// Collects the bytes that lie in more than one of the regions added.
class Overlap {
public:
  void add(const Region &region) {
    shared_ |= seen_ & region;
    seen_ |= region;
  }
  const Region &seen() const { return seen_; }
  const Region &shared() const { return shared_; }

private:
  Region seen_;
  Region shared_;
};

/// The accesses that reach one storage, through any of its arguments.
struct Accesses {
  std::vector<const Access *> all;
  const Access *atomic = nullptr; ///< The first one.
  const Access *write = nullptr;  ///< The first plain one.
  std::uint64_t limit = 0;        ///< Where the last argument ends.
};

Accesses accesses_of(const LaunchFacts &facts, std::size_t storage) {
  Accesses result;
  for (const Binding &binding : facts.bindings) {
    if (binding.storage != storage) continue;
    result.limit = std::max(result.limit, binding.range.end);
    for (const Access &access : facts.kernel.accesses) {
      if (access.parameter != binding.parameter) continue;
      result.all.push_back(&access);
      if (access.kind == AccessKind::Atomic && result.atomic == nullptr) result.atomic = &access;
      if (access.kind == AccessKind::Write && result.write == nullptr) result.write = &access;
    }
  }
  return result;
}

/// Sets the strategy of a storage whose writes overlap, or returns why none fits.
std::string merge_contested(const LaunchFacts &facts, const Accesses &accesses, Merge &merge) {
  const bool atomic = accesses.atomic != nullptr;
  const Access &first = atomic ? *accesses.atomic : *accesses.write;
  merge = {atomic ? MergeStrategy::Combine : MergeStrategy::Diff, {}, first.width, first.atomic};
  for (const Access *access : accesses.all) {
    const char *problem = nullptr;
    if (is_image(facts.kernel.parameters[access->parameter].kind) &&
        access->kind != AccessKind::Read)
      problem = "with writes to an image";
    else if (atomic && access->kind != AccessKind::Atomic)
      problem = "with both atomic and plain accesses";
    else if (atomic && (access->atomic != first.atomic || access->atomic == AtomicOp::Other))
      problem = "with atomics that are not all one commutative operation";
    else if (access->kind != AccessKind::Read && (access->width != first.width || first.width == 0))
      problem = "with stores that are not all of one width and aligned to it";
    if (problem != nullptr)
      return fmt::format("{}:{}: work-groups may reach the same bytes of '{}' {}", access->file,
                         access->line, facts.kernel.parameters[access->parameter].name, problem);
  }
  return {};
}

/// Makes it a `Combine` in parts, if each byte gets atomics of one operation and width or is only
/// read.
bool combine_in_parts(const LaunchFacts &facts, std::size_t storage, const Accesses &accesses,
                      Merge &merge) {
  const auto manner = [](const Access &access) {
    return access.kind == AccessKind::Atomic ? std::pair(access.width, access.atomic)
                                             : std::pair(std::uint8_t(0), AtomicOp::Other);
  };
  std::set<std::pair<std::uint8_t, AtomicOp>> manners;
  for (const Access *access : accesses.all) {
    if (access->kind != AccessKind::Read &&
        (access->kind == AccessKind::Write || access->atomic == AtomicOp::Other ||
         access->width == 0))
      return false;
    manners.insert(manner(*access));
  }
  merge = {MergeStrategy::Combine, {}, manners.rbegin()->first};
  const Division whole(facts.grid.groups, 2);
  Overlap touched;
  for (const auto &one : manners) {
    metadata::Kernel alike = facts.kernel;
    std::erase_if(alike.accesses, [&](const Access &access) { return manner(access) != one; });
    const Region region =
        footprints_by_storage({alike, facts.grid, facts.arguments, facts.bindings, facts.storages},
                              whole, whole.all())[storage]
            .may_read;
    // A footprint may begin or end inside an element, which could not be folded.
    for (const Stripes &rows : region.stripes())
      if (one.first != 0 && (rows.offset | rows.length | rows.pitch) % one.first != 0) return false;
    touched.add(region);
    if (one.first != 0)
      merge.parts.push_back({MergeStrategy::Combine, region, one.first, one.second});
  }
  return touched.shared().empty();
}

/// Sets the merge of one storage and its touch in every piece.
void merge_disjoint(const LaunchFacts &facts, std::size_t storage,
                    std::span<const std::vector<Footprint>> footprints, Plan &plan) {
  const Accesses accesses = accesses_of(facts, storage);
  Merge &merge = plan.merges[storage];
  const auto assign = [&](auto make_touch) {
    Overlap claims;
    for (std::size_t i = 0; i < plan.pieces.size(); ++i) {
      const Touch &touch = plan.pieces[i].touches[storage] = make_touch(footprints[i][storage]);
      // A plain load may rely on another group's atomics, so with atomics even reads must be apart.
      claims.add(accesses.atomic != nullptr && merge.strategy != MergeStrategy::Combine
                     ? touch.own | footprints[i][storage].may_read
                     : touch.own);
    }
    return claims;
  };

  const Overlap contiguous = assign(contiguous_touch);
  if (contiguous.seen().empty()) return;
  if (contiguous.shared().empty()) {
    merge.strategy = MergeStrategy::Slice;
  } else if (assign(strided_touch).shared().empty()) {
    merge.strategy = MergeStrategy::Packed;
  } else if (std::string refusal = merge_contested(facts, accesses, merge);
             !refusal.empty() && !combine_in_parts(facts, storage, accesses, merge)) {
    plan.refusal = std::move(refusal);
  } else {
    merge.contested = assign([&](const Footprint &footprint) {
                        return contested_touch(footprint, merge.width, accesses.limit);
                      }).shared();
  }
}

/// Whether no piece touches bytes that another writes, so that none can see what another does.
bool keep_apart(std::span<const std::vector<Footprint>> footprints) {
  for (std::size_t storage = 0; storage < footprints[0].size(); ++storage) {
    Overlap touched;
    Region written;
    for (const std::vector<Footprint> &piece : footprints) {
      touched.add(piece[storage].may_read | piece[storage].may_write);
      written |= piece[storage].may_write;
    }
    if (touched.shared().intersects(written)) return false;
  }
  return true;
}

/// Roughly the bytes that a plan moves, with strided and contested ones counted several times.
double traffic(const Plan &plan) {
  if (!plan.refusal.empty()) return std::numeric_limits<double>::max();
  double bytes = 0;
  for (const Piece &piece : plan.pieces)
    for (std::size_t s = 0; s < plan.merges.size(); ++s) {
      const Touch &touch = piece.touches[s];
      bytes += double(touch.need.size()) * (touch.need.strided() ? 1.25 : 1);
      bytes += double(touch.own.size()) *
               traits_of(plan.merges[s].strategy.value_or(MergeStrategy::Slice)).cost;
    }
  return bytes;
}

void mark_images(const LaunchFacts &facts, std::span<Touch> touches) {
  for (const Binding &binding : facts.bindings)
    if (is_image(facts.kernel.parameters[binding.parameter].kind))
      touches[binding.storage].indivisible = true;
}

} // namespace

metadata::Kernel certain_as_writes(metadata::Kernel kernel) {
  for (Access &access : kernel.accesses)
    access.kind = access.certain ? AccessKind::Write : AccessKind::Read;
  return kernel;
}

std::vector<Touch> touch(const LaunchFacts &facts, const Division &division, GroupRange groups) {
  std::vector<Touch> touches;
  for (const Footprint &footprint : footprints_by_storage(facts, division, groups))
    touches.push_back(contiguous_touch(footprint));
  mark_images(facts, touches);
  return touches;
}

Plan make_plan(const LaunchFacts &facts, const Division &division, std::span<const Chunk> chunks) {
  Plan plan{division, {}, std::vector<Merge>(facts.storages)};
  std::vector<std::vector<Footprint>> footprints;
  for (const Chunk &chunk : chunks) {
    plan.pieces.push_back({chunk, std::vector<Touch>(facts.storages)});
    footprints.push_back(footprints_by_storage(facts, division, chunk.groups));
  }
  // Work-groups that may wait for each other have to be in one command.
  const auto one_box = [&](const Chunk &chunk) { return division.boxes(chunk.groups).size() == 1; };
  if (facts.kernel.reason && chunks.size() > 1 &&
      !(may_split(facts.kernel) && std::ranges::all_of(chunks, one_box) && keep_apart(footprints)))
    plan.refusal = *facts.kernel.reason;
  if (chunks.size() > 1 && plan.refusal.empty()) plan_lists(facts, plan);
  for (std::size_t storage = 0; storage < facts.storages && plan.refusal.empty(); ++storage)
    if (!plan.merges[storage].strategy) merge_disjoint(facts, storage, footprints, plan);
  for (Piece &piece : plan.pieces) mark_images(facts, piece.touches);
  return plan;
}

Division choose_division(const LaunchFacts &facts, std::size_t devices) {
  std::vector<Division> candidates;
  for (unsigned d = 3; d-- > 0;)
    if (facts.grid.groups[d] > 1) candidates.emplace_back(facts.grid.groups, d);
  if (candidates.size() < 2 || !may_split(facts.kernel))
    return candidates.empty() ? Division() : candidates[0];

  Division best = candidates[0];
  double least = std::numeric_limits<double>::max();
  for (const Division &division : candidates) {
    const Workload work{division.all().count, division.layer(), std::max<std::size_t>(devices, 2)};
    const double bytes = traffic(make_plan(facts, division, weighted_schedule({})(work)));
    // A near tie goes to the slower dimension, which neighbouring launches are likely to pick too.
    if (bytes < 0.9 * least) best = division, least = bytes;
  }
  return best;
}

} // namespace clcl::plan
