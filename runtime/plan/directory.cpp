#include "plan/directory.hpp"

namespace clcl::plan {

Directory::Directory(std::uint64_t size, std::size_t devices)
    : valid_(devices + 1, Range{0, size}), undefined_(Range{0, size}) {}

bool Directory::owns(MemoryId memory, Range range) const {
  for (const Region &other : valid_)
    if (&other != &valid(memory) && !other.empty() && other.intersects(range)) return false;
  return valid(memory).contains(range);
}

std::vector<Directory::Source> Directory::sources(Region region) const {
  std::vector<Source> result;
  for (std::size_t i = 0; i < valid_.size() && !region.empty(); ++i) {
    Region part = region & valid_[i];
    if (part.empty()) continue;
    region -= part;
    result.push_back({static_cast<MemoryId>(i), std::move(part)});
  }
  return result;
}

void Directory::copied(MemoryId memory, const Region &region) {
  valid_[static_cast<std::size_t>(memory)] |= region;
}

void Directory::written(MemoryId memory, const Region &region) {
  for (Region &other : valid_)
    if (&other != &valid(memory)) other -= region;
  copied(memory, region);
  undefined_ -= region;
}

void Directory::discard(MemoryId memory, const Region &region) {
  valid_[static_cast<std::size_t>(memory)] -= region - undefined_;
}

} // namespace clcl::plan
