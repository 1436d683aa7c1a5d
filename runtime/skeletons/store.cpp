#include "skeletons/store.hpp"

#include <fmt/core.h>

namespace clcl::detail {
namespace {

Buffer reused_or_new(const Context &context, std::size_t bytes, Spare *spare) {
  if (spare != nullptr) {
    const exec::Lock lock(spare->mutex);
    if (auto buffer = std::exchange(spare->buffer, {}); buffer && buffer->size() == bytes)
      return *buffer;
  }
  return {context, bytes};
}

std::size_t bytes_of(const Container &container) {
  return container.size() * Store::type(container).size;
}

} // namespace

Store::Store(const Context &context, std::size_t bytes, const std::shared_ptr<Spare> &spare)
    : buffer(reused_or_new(context, bytes, spare.get())), spare(spare) {}

Store::~Store() {
  if (const auto slot = spare.lock()) {
    const exec::Lock lock(slot->mutex);
    slot->buffer = buffer;
  }
}

bool Store::overlap(const Container &one, const Container &other) {
  return one.store_ == other.store_ && one.offset_ < other.offset_ + bytes_of(other) &&
         other.offset_ < one.offset_ + bytes_of(one);
}

void Store::renew(Container &container, std::size_t rows, std::size_t columns,
                  const std::shared_ptr<Spare> &spare) {
  if (columns != 0 && rows > SIZE_MAX / container.type_.size / columns)
    throw Error(CL_INVALID_BUFFER_SIZE,
                fmt::format("a container cannot have {} x {} elements", rows, columns));
  const std::size_t bytes = rows * columns * container.type_.size;
  container.store_ =
      bytes != 0 ? std::make_shared<Store>(container.context_, bytes, spare) : nullptr;
  container.offset_ = 0;
  container.rows_ = rows;
  container.columns_ = columns;
  container.is_slice_ = false;
}

Buffer Store::part(const Container &container, const Buffer &whole) {
  const std::size_t bytes = bytes_of(container);
  return bytes == whole.size() ? whole : whole.slice(container.offset_, bytes);
}

Buffer Store::lend(const Container &container, bool writes) {
  Store &store = of(container);
  // A function can cast `const` away, so the host asks the runtime again even after a read.
  store.writable = store.readable = nullptr;
  if (writes) {
    store.pattern.clear();
    store.converge();
  }
  return part(container, store.buffer);
}

Buffer Store::lend_copy(const Container &container, std::size_t device, bool writes) {
  Store &store = of(container);
  if (!writes && !store.diverged()) return lend(container, false);
  store.writable = store.readable = nullptr;
  const auto start = [&](Copy &copy) {
    if (!copy.buffer) copy.buffer.emplace(container.context_, store.buffer.size());
    if (store.pattern.empty())
      copy.buffer->copy_from(store.buffer);
    else
      copy.buffer->fill(store.pattern.data(), store.pattern.size());
  };
  if (!store.diverged()) {
    store.copies.resize(container.context_.devices().size());
    // Without a pattern, this is the last chance to see what a copy starts from.
    for (std::size_t i = 0; i < store.copies.size(); ++i)
      if (i != device && store.pattern.empty()) start(store.copies[i]);
    store.owner = device;
  }
  if (store.owner == device) return part(container, store.buffer);
  Copy &copy = store.copies[device];
  if (copy.state == Copy::State::Combined)
    throw Error(CL_INVALID_OPERATION, "combining a container's copies failed part-way; combine "
                                      "them again or overwrite it before the next use");
  if (copy.state == Copy::State::Unchanged && !store.pattern.empty()) start(copy);
  if (writes) copy.state = Copy::State::Written;
  return part(container, *copy.buffer);
}

void Store::converge() {
  if (!diverged()) return;
  owner.reset();
  pattern.clear();
  for (Copy &copy : copies) copy.state = Copy::State::Unchanged;
}

} // namespace clcl::detail
