#include "api/state.hpp"
#include "skeletons/store.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl {

const Context &default_context() {
  // Static destructors may still make containers.
  static const Context &context = *new Context;
  return context;
}

namespace detail {
namespace {

void check_distribution(const Distribution &distribution, const Context &context) {
  if (distribution.device == 0 && distribution.weights.empty()) return;
  const std::size_t devices = context.devices().size();
  const std::vector<double> &weights = distribution.weights;
  if (distribution.device >= devices)
    throw Error(CL_INVALID_DEVICE,
                fmt::format("the distribution names device {}, but the context has only {}",
                            distribution.device, devices));
  if (weights.empty()) return;
  if (weights.size() != devices)
    throw Error(CL_INVALID_VALUE, fmt::format("the distribution has {} weights for {} devices",
                                              weights.size(), devices));
  translated([&] { plan::check_weights(weights); });
}

} // namespace

Container::Container(Type type, const Context &context) : type_(type), context_(context) {}

Container::Container(const Container &other) : Container(other.type_, other.context_) {
  distribution_ = other.distribution_;
  allocate(other.rows_, other.columns_);
  if (!empty()) Store::of(*this).buffer.copy_from(Store::lend(other, false));
}

Container::Container(Container &&other) noexcept : Container(other.type_, other.context_) {
  *this = std::move(other);
}

Container &Container::operator=(const Container &other) {
  if (this != &other) *this = Container(other);
  return *this;
}

Container &Container::operator=(Container &&other) noexcept {
  context_ = other.context_;
  distribution_ = std::exchange(other.distribution_, {});
  store_ = std::exchange(other.store_, {});
  offset_ = std::exchange(other.offset_, 0);
  rows_ = std::exchange(other.rows_, 0);
  columns_ = other.columns_;
  is_slice_ = std::exchange(other.is_slice_, false);
  return *this;
}

Container::~Container() = default;

Container::operator Argument() const {
  Argument argument(this, 0);
  argument.lend_ = [](const void *self, bool writes) -> std::optional<Buffer> {
    const auto &container = *static_cast<const Container *>(self);
    if (container.empty()) return std::nullopt;
    return Store::lend(container, writes);
  };
  return argument;
}

std::byte *Container::acquire(bool writes) const {
  if (!store_) return nullptr;
  Store &store = Store::of(*this);
  auto *start = static_cast<std::byte *>(
      store.buffer.acquire(writes ? Buffer::Use::ReadWrite : Buffer::Use::Read));
  store.readable = start;
  // While copies differ, the host sees the first, and must not cost the others their results.
  if (writes && !store.diverged()) store.pattern.clear();
  if (writes) store.writable = start;
  return start + offset_;
}

void Container::allocate(std::size_t rows, std::size_t columns) {
  Store::renew(*this, rows, columns, {});
}

void Container::set_rows(std::size_t rows) {
  const std::size_t room = store_ && !is_slice_ ? Store::of(*this).buffer.size() / type_.size : 0;
  if (rows > rows_ && rows > room) {
    Container larger(type_, context_);
    larger.allocate(std::max(rows, 2 * rows_), 1);
    larger.rows_ = rows_;
    larger.distribution_ = distribution_;
    if (!empty()) Store::lend(larger, true).copy_from(Store::lend(*this, false));
    *this = std::move(larger);
  }
  rows_ = rows;
}

void Container::fill_from(std::size_t first, const void *value) {
  if (first == size()) return;
  const Buffer part =
      Store::lend(*this, true).slice(first * type_.size, (size() - first) * type_.size);
  part.fill(value, type_.size);
  const auto *bytes = static_cast<const std::byte *>(value);
  if (Store &store = Store::of(*this); part.size() == store.buffer.size())
    store.pattern.assign(bytes, bytes + type_.size);
}

void Container::copy_in(const void *elements, std::size_t count) {
  if (count != size())
    throw Error(CL_INVALID_VALUE,
                fmt::format("{} elements do not make a {} x {} matrix", count, rows_, columns_));
  if (!empty()) Store::lend(*this, true).write(elements, count * type_.size);
}

void Container::share_rows(const Container &whole, std::size_t first, std::size_t count) {
  if (first > whole.rows_ || count > whole.rows_ - first)
    throw Error(CL_INVALID_VALUE,
                fmt::format("a slice of {} from {} on does not fit {}", count, first, whole.rows_));
  distribution_ = whole.distribution_;
  store_ = whole.store_;
  offset_ = whole.offset_ + first * whole.columns_ * type_.size;
  rows_ = count;
  columns_ = whole.columns_;
  is_slice_ = true;
}

void Container::set_distribution(Distribution distribution) {
  check_distribution(distribution, context_);
  if (store_ && !is_slice_ && distribution.kind != Distribution::Kind::Copy)
    Store::of(*this).converge();
  distribution_ = std::move(distribution);
}

void Container::combine(Distribution distribution, const Skeleton &function) {
  check_distribution(distribution, context_);
  if (is_slice_)
    throw Error(CL_INVALID_OPERATION, "copies are combined for a whole container, not a slice");
  if (!empty()) {
    Store &store = Store::of(*this);
    // Containers of their own over the copies, so that a mistake in the function loses none.
    const auto over = [&](const Buffer &buffer) {
      Container view(type_, context_);
      view.allocate(rows_, columns_);
      view.distribution_ = distribution;
      Store::of(view).buffer = buffer;
      return view;
    };
    Container total = over(store.buffer);
    bool combined = false;
    for (Store::Copy &copy : store.copies) {
      if (copy.state != Store::Copy::State::Written) continue;
      const Container other = over(*copy.buffer);
      store.writable = store.readable = nullptr;
      function.run_elementwise(&total, {&total, &other}, {});
      // If the next one fails, another try must not count this one twice.
      copy.state = Store::Copy::State::Combined;
      combined = true;
    }
    // A mistake has to show on one device too.
    if (total.rows_ = 0; !combined) function.run_elementwise(&total, {&total, &total}, {});
    store.converge();
  }
  distribution_ = std::move(distribution);
}

void Container::combine(Distribution distribution, std::string_view function) {
  if (!store_) return set_distribution(std::move(distribution));
  Store &store = Store::of(*this);
  if (!store.combiner || store.combiner_text != function) {
    store.combiner = Skeleton("combine", function);
    store.combiner_text = function;
  }
  combine(std::move(distribution), *store.combiner);
}

void Container::check_index(std::size_t index, std::size_t size) {
  if (index >= size)
    throw std::out_of_range(fmt::format("index {} is not below the size of {}", index, size));
}

} // namespace detail
} // namespace clcl
