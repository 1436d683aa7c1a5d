#pragma once

#include "spread/code.hpp"

#include <list>

namespace clcl::spread {

/// Storages over the program's memory that no loop uses. They hold no data, but a GPU takes longer
/// to allocate and free a buffer than to fill it.
class Spares {
public:
  explicit Spares(std::shared_ptr<exec::Engine> engine) : engine_(std::move(engine)) {}
  const std::shared_ptr<exec::Engine> &engine() const { return engine_; }
  /// A storage over `extent`: a spare one, or else a new one.
  std::shared_ptr<exec::Storage> take(Span extent);
  void keep(Span extent, std::shared_ptr<exec::Storage> storage);

private:
  std::shared_ptr<exec::Engine> engine_;
  std::list<std::pair<Span, std::shared_ptr<exec::Storage>>> storages_; ///< The latest first.
};

/// The storage that stands for some of the program's memory while loops or a data region use it.
class Mapping {
public:
  /// Of the program's memory in `extent`, only `used` need exist.
  Mapping(Span extent, Span used) : extent(extent), used(used) {}

  /// Makes the storage: over the program's memory, or else a `separate` copy of it.
  void open(Spares &spares, bool separate);
  bool is_open() const { return storage_ != nullptr; }
  bool separate() const { return separate_; }
  /// Whether kernels may write it in place.
  bool returns_all() const { return returns.contains(used); }

  exec::Argument argument(Span span) const { return {storage_, local(span)}; }
  /// Says whether the host wants the results of each coming launch, or only of the next.
  void expect_reads(bool always) const;
  /// Brings the program's memory up to date. `close` undoes that for what does not return.
  void fetch(Span span);
  /// Forgets the devices' copies, so that the program may change or free these bytes.
  void forget(const plan::Region &addresses) const;
  /// Brings the results home and gives up the storage. No loop may be using it.
  void close(Spares &spares);

  Span extent;
  Span used;
  /// What the program wants back.
  plan::Region returns;
  /// Whether kernels need the program's contents.
  bool initial = true;
  /// Whether `used` may include bytes that are not the loop's, so that only those that it has
  /// changed may return. The storage must be separate.
  bool guessed = false;
  /// Whether a loop that may write it has started.
  bool written = false;
  /// How often data regions have it, and the addresses of element 0 of their arrays.
  unsigned regions = 0;
  std::vector<std::uint64_t> bases;
  // These describe the first data region that has the mapping.
  const ClclSpreadRegion *owner = nullptr;
  Site site;
  std::vector<std::size_t> devices;

private:
  plan::Range local(Span span) const {
    return {span.begin - extent.begin, span.end - extent.begin};
  }

  std::shared_ptr<exec::Storage> storage_;
  bool separate_ = false;
  /// What the program had in `used`: taken by `open` if that is guessed, or else by the first
  /// `fetch` from a separate storage.
  std::vector<std::byte> original_;
};

} // namespace clcl::spread
