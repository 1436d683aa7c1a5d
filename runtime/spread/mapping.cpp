#include "spread/mapping.hpp"

#include "exec/memory/buffer_commands.hpp"

#include <algorithm>

namespace clcl::spread {
namespace {

constexpr std::size_t most_spares = 16;

void set_habit(exec::Storage &storage, const exec::Habit &habit) {
  const std::lock_guard lock(storage.engine().mutex());
  storage.habit = habit;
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
    storage_->habit.read_in_place = true;
    exec::Command command;
    if (guessed) original_.assign(pointer_to(used.begin), pointer_to(used.end));
    if (initial)
      exec::write(*storage_, exec::contiguous(local(used).begin, used.size()),
                  {guessed ? original_.data() : pointer_to(used.begin), used.size()}, command);
    spares.engine()->wait(command.fence);
  }
  set_habit(*storage_, {});
}

void Mapping::expect_reads(bool always) const {
  if (regions == 0 && !separate_)
    set_habit(*storage_, {.read_in_place = true, .always_read = always});
}

void Mapping::fetch(Span span) {
  if (!written) return;
  if (!separate_) return exec::acquire(*storage_, local(span), true, false);
  // Outside a data region, a separate storage belongs to one loop and ends with it.
  if (regions == 0) return;
  if (original_.empty()) original_.assign(pointer_to(used.begin), pointer_to(used.end));
  exec::read(*storage_, exec::contiguous(local(span).begin, span.size()),
             {pointer_to(span.begin), span.size()});
}

void Mapping::forget(const plan::Region &addresses) const {
  if (separate_) return;
  for (const plan::Stripes &part : addresses.coarse().stripes())
    exec::acquire(*storage_, local({part.offset, part.end()}), true, true);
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
      exec::read(*storage_, exec::contiguous(at - extent.begin, part.length),
                 {guessed ? results.data() : pointer_to(at), part.length});
      for (std::size_t i = 0; i < results.size(); ++i)
        if (results[i] != original_[at - used.begin + i]) *pointer_to(at + i) = results[i];
    }
  storage_.reset();
}

} // namespace clcl::spread
