#include "exec/memory/anchors.hpp"

#include "exec/memory/storage.hpp"

namespace clcl::exec {

void Anchors::recall() {
  const std::lock_guard lock(mutex_);
  // A storage may leave the set while it is recalled.
  for (Storage *stray : std::vector(strays_.begin(), strays_.end()))
    if (stray->return_to_anchor()) strays_.erase(stray);
}

void Anchors::add(const Storage &storage, Anchoring anchoring) {
  ++count_;
  if (anchoring == Anchoring::Firm) firm_bytes_ += storage.size();
}

void Anchors::remove(Storage &storage, Anchoring anchoring) {
  const std::lock_guard lock(mutex_);
  strays_.erase(&storage);
  --count_;
  if (anchoring == Anchoring::Firm) firm_bytes_ -= storage.size();
}

void Anchors::note_stray(Storage &storage) {
  const std::lock_guard lock(mutex_);
  strays_.insert(&storage);
}

} // namespace clcl::exec
