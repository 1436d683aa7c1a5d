#include "exec/memory/anchors.hpp"

#include "exec/memory/storage.hpp"

namespace clcl::exec {

void Anchors::recall() {
  const std::lock_guard lock(mutex_);
  for (auto stray = strays_.begin(); stray != strays_.end(); stray = strays_.erase(stray))
    (*stray)->return_to_anchor();
}

void Anchors::add(Anchoring anchoring) {
  ++count_;
  if (anchoring == Anchoring::Firm) ++firm_;
}

void Anchors::remove(Storage &storage, Anchoring anchoring) {
  const std::lock_guard lock(mutex_);
  strays_.erase(&storage);
  --count_;
  if (anchoring == Anchoring::Firm) --firm_;
}

void Anchors::note_stray(Storage &storage) {
  const std::lock_guard lock(mutex_);
  strays_.insert(&storage);
}

} // namespace clcl::exec
