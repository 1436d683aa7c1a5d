#include "exec/order/claim_index.hpp"

#include <algorithm>

namespace clcl::exec {

ClaimIndex::Segments::iterator ClaimIndex::cut_at(Key key) {
  const auto next = segments_.lower_bound(key);
  if (next == segments_.begin()) return next;
  auto &[start, before] = *std::prev(next);
  if (start.first != key.first || before.end <= key.second) return next;
  const auto rest = segments_.emplace_hint(next, key, before);
  before.end = key.second;
  return rest;
}

void ClaimIndex::add(const Claim &claim, const Command &command,
                     const std::function<void(const Command &)> &conflict) {
  if (claim.range.empty()) return;
  if (segments_.size() > 2 * swept_size_ + 64) sweep();
  const auto report = [&](const Command &other) {
    if (other != command && is_live(other)) conflict(other);
  };
  const auto last = cut_at({claim.space, claim.range.end});
  auto segment = cut_at({claim.space, claim.range.begin});
  if (claim.writes) {
    for (; segment != last; segment = segments_.erase(segment)) {
      report(segment->second.writer);
      std::ranges::for_each(segment->second.readers, report);
    }
    segments_.emplace_hint(last, Key{claim.space, claim.range.begin},
                           Segment{claim.range.end, command});
    return;
  }
  for (std::uint64_t at = claim.range.begin; at < claim.range.end; at = segment++->second.end) {
    if (const std::uint64_t next = segment != last ? segment->first.second : claim.range.end;
        next != at)
      segment = segments_.emplace_hint(segment, Key{claim.space, at}, Segment{next});
    report(segment->second.writer);
    std::vector<Command> &readers = segment->second.readers;
    if (readers.size() == readers.capacity()) {
      std::erase_if(readers, [&](const Command &reader) { return !is_live(reader); });
      readers.reserve(2 * readers.size());
    }
    readers.push_back(command);
  }
}

void ClaimIndex::sweep() {
  std::erase_if(segments_, [&](const auto &entry) {
    return !is_live(entry.second.writer) &&
           std::ranges::none_of(entry.second.readers, [&](auto &one) { return is_live(one); });
  });
  swept_size_ = segments_.size();
}

} // namespace clcl::exec
