#include "exec/memory/anchors.hpp"

#include "exec/memory/storage.hpp"

namespace clcl::exec {

void Anchors::recall(Lock &lock, Lane &lane) {
  // Storages may go, or leave the set, while one is recalled.
  for (Storage *stray : std::vector(strays_.begin(), strays_.end())) {
    if (!strays_.contains(stray)) continue;
    const Storage::Hold hold(*stray);
    if (stray->return_to_anchor(lock, lane)) strays_.erase(stray);
  }
}

bool Anchors::recalls_at_once() const {
  return std::ranges::all_of(strays_, &Storage::returns_at_once);
}

void Anchors::add(const Storage &storage, Anchoring anchoring) {
  ++count_;
  if (anchoring == Anchoring::Firm) firm_bytes_ += storage.size();
}

void Anchors::remove(Storage &storage, Anchoring anchoring) {
  strays_.erase(&storage);
  --count_;
  if (anchoring == Anchoring::Firm) firm_bytes_ -= storage.size();
}

} // namespace clcl::exec
