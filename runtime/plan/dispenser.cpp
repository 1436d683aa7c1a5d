#include "plan/dispenser.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace clcl::plan {

Dispenser::Dispenser(std::span<const Piece> pieces, std::size_t devices,
                     std::vector<double> group_seconds)
    : pieces_(pieces), group_seconds_(std::move(group_seconds)), shares_(devices) {
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Chunk &chunk = pieces[i].chunk;
    Share &share = chunk.device ? shares_[*chunk.device] : common_;
    share.pieces.push_back(i);
    share.groups += chunk.groups.count;
  }
}

std::size_t Dispenser::take(Share &share, bool last) {
  const std::size_t piece = last ? share.pieces.back() : share.pieces.front();
  last ? share.pieces.pop_back() : share.pieces.pop_front();
  share.groups -= pieces_[piece].chunk.groups.count;
  return piece;
}

std::optional<std::size_t> Dispenser::next(std::size_t device,
                                           const std::function<bool(const Piece &)> &reachable) {
  shares_[device].started = true;
  if (!shares_[device].pieces.empty()) return take(shares_[device], false);
  if (!common_.pieces.empty()) return take(common_, false);

  Share *victim = nullptr;
  double latest = 0;
  for (std::size_t other = 0; other < group_seconds_.size(); ++other) {
    Share &share = shares_[other];
    if (share.pieces.empty()) continue;
    const Piece &piece = pieces_[share.pieces.back()];
    // A device that has not started may be compiling. One that has is, on average, half-way
    // through a piece.
    const auto groups = double(piece.chunk.groups.count);
    const double finish = share.started
                              ? (double(share.groups) + groups / 2) * group_seconds_[other]
                              : std::numeric_limits<double>::infinity();
    if (finish > std::max(latest, groups * group_seconds_[device]) && reachable(piece))
      victim = &share, latest = finish;
  }
  if (victim == nullptr) return std::nullopt;
  return take(*victim, true);
}

std::vector<std::size_t> Dispenser::withdraw(std::size_t device) {
  const Share share = std::exchange(shares_[device], {});
  return {share.pieces.begin(), share.pieces.end()};
}

std::vector<std::size_t> Dispenser::withdraw_common() {
  const Share share = std::exchange(common_, {});
  return {share.pieces.begin(), share.pieces.end()};
}

bool Dispenser::reserved() const {
  return std::ranges::any_of(shares_, [](const Share &share) { return !share.pieces.empty(); });
}

} // namespace clcl::plan
