#include "spread/mapping.hpp"

#include <algorithm>

namespace clcl::spread {
namespace {

constexpr std::size_t most_spares = 16;

void set_history(exec::Storage &storage, const exec::UsageHistory &history) {
  const exec::Lock lock(storage.memories()->mutex());
  storage.history = history;
}

void read(const std::shared_ptr<exec::Storage> &storage, std::uint64_t offset, std::uint64_t size,
          std::byte *to) {
  if (size != 0)
    exec::run(exec::Read(storage, exec::contiguous(offset, size), to, exec::contiguous(0, size)));
}

} // namespace

std::shared_ptr<exec::Storage> Spares::take(Span extent) {
  const auto found =
      std::ranges::find_if(storages_, [&](const auto &spare) { return spare.first == extent; });
  if (found == storages_.end()) {
    auto storage =
        std::make_shared<exec::Storage>(engine_, extent.size(), pointer_to(extent.begin));
    storage->never_pin();
    return storage;
  }
  std::shared_ptr<exec::Storage> storage = std::move(found->second);
  storages_.erase(found);
  return storage;
}

void Spares::keep(Span extent, std::shared_ptr<exec::Storage> storage) {
  storages_.emplace_front(extent, std::move(storage));
  if (storages_.size() > most_spares) storages_.pop_back();
}

void Mapping::open(Spares &spares, bool separate) {
  separate_ = separate;
  if (!separate) {
    storage_ = spares.take(extent);
  } else {
    storage_ = std::make_shared<exec::Storage>(spares.engine(), extent.size());
    // This keeps the contents on the host until the schedule has chosen devices.
    set_history(*storage_, {.read_in_place = true});
    if (guessed) original_.assign(pointer_to(used.begin), pointer_to(used.end));
    if (initial && !used.empty())
      exec::run(exec::Write(storage_, exec::contiguous(local(used).begin, used.size()),
                            guessed ? original_.data() : pointer_to(used.begin),
                            exec::contiguous(0, used.size())));
  }
  set_history(*storage_, {});
}

void Mapping::expect_reads(bool always) const {
  if (regions == 0 && !separate_)
    set_history(*storage_, {.read_in_place = true, .always_read = always});
}

void Mapping::fetch(Span span) {
  if (!written) return;
  if (!separate_) return exec::run(exec::Loan(storage_, local(span), exec::Loan::Kind::Read));
  // Outside a data region, a separate storage belongs to one loop and ends with it.
  if (regions == 0) return;
  if (original_.empty()) original_.assign(pointer_to(used.begin), pointer_to(used.end));
  read(storage_, local(span).begin, span.size(), pointer_to(span.begin));
}

void Mapping::forget(const plan::Region &addresses) const {
  if (separate_) return;
  for (const plan::Stripes &part : addresses.coarse().stripes())
    exec::run(exec::Loan(storage_, local({part.offset, part.end()}), exec::Loan::Kind::Update));
}

void Mapping::close(Spares &spares) {
  if (!storage_) return;
  if (!separate_) {
    forget(used);
    return spares.keep(extent, std::exchange(storage_, nullptr));
  }
  if (!guessed) std::ranges::copy(original_, pointer_to(used.begin));
  for (const plan::Stripes &part : returns.stripes())
    for (std::uint64_t row = 0, at = part.offset; row < part.count; ++row, at += part.pitch) {
      std::vector<std::byte> results(guessed ? part.length : 0);
      read(storage_, at - extent.begin, part.length, guessed ? results.data() : pointer_to(at));
      for (std::size_t i = 0; i < results.size(); ++i)
        if (results[i] != original_[at - used.begin + i]) *pointer_to(at + i) = results[i];
    }
  storage_.reset();
}

} // namespace clcl::spread
