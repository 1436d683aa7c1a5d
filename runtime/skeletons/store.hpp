#pragma once

#include "exec/system/mutex.hpp"

#include <clcl/skeletons.hpp>

namespace clcl::detail {

/// Holds a dead container's buffer for the next result of the skeleton that made it.
struct Spare {
  exec::Mutex mutex;
  std::optional<Buffer> buffer GUARDED_BY(mutex);
};

/// The elements of a container and of its slices. The runtime knows where a buffer's bytes are, and
/// that covers every distribution, except while the devices write to copies of their own.
struct Store : HostView {
  Store(const Context &context, std::size_t bytes, const std::shared_ptr<Spare> &spare = {});
  ~Store();
  Store(const Store &) = delete;
  Store &operator=(const Store &) = delete;

  // The rest of the library reaches into containers through these.
  /// The store of a container, which must not be empty.
  static Store &of(const Container &container) { return static_cast<Store &>(*container.store_); }
  static const Type &type(const Container &container) { return container.type_; }
  static std::size_t rows(const Container &container) { return container.rows_; }
  static std::size_t columns(const Container &container) { return container.columns_; }
  static std::size_t offset(const Container &container) { return container.offset_; }
  static bool is_slice(const Container &container) { return container.is_slice_; }
  static bool is_shared(const Container &container) { return container.store_.use_count() > 1; }
  /// An empty container of the same type as `like`.
  static Container blank(const Container &like) { return {like.type_, like.context_}; }
  static bool overlap(const Container &one, const Container &other);
  /// Gives the container new, undefined elements.
  static void renew(Container &container, std::size_t rows, std::size_t columns,
                    const std::shared_ptr<Spare> &spare);
  /// The container's part of `whole`, which is the store's buffer or a copy of it.
  static Buffer part(const Container &container, const Buffer &whole);
  /// The container's elements, for a device to use.
  static Buffer lend(const Container &container, bool writes);
  /// One device's own copy of the container's elements, for that device to use.
  static Buffer lend_copy(const Container &container, std::size_t device, bool writes);

  bool diverged() const { return owner.has_value(); }
  /// Forgets all copies but the first.
  void converge();

  Buffer buffer;
  /// The element that `buffer` was filled with, until anything but a device's own copy is written.
  std::vector<std::byte> pattern;

  struct Copy {
    enum class State : std::uint8_t { Unchanged, Written, Combined };
    std::optional<Buffer> buffer; ///< Kept for the next time.
    State state = State::Unchanged;
  };
  /// While copies differ: the device whose copy is `buffer`.
  std::optional<std::size_t> owner;
  std::vector<Copy> copies; ///< By device.

  /// The latest combining function that was given as text.
  std::string combiner_text;
  std::optional<Skeleton> combiner;
  std::weak_ptr<Spare> spare;
};

} // namespace clcl::detail
