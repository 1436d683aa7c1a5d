#include "exec/tasks/task.hpp"

#include "exec/memory/exchange.hpp"

#include <algorithm>
#include <cassert>

namespace clcl::exec {
namespace {

bool holds_input(const Operand &operand, const Device &device) ENGINE_LOCKED {
  const Region &valid = operand.storage->directory().valid(operand.storage->memory(device));
  return operand.touch != nullptr ? valid.contains(operand.touch->need)
                                  : valid.contains(operand.range);
}

Region input_of(const Operand &operand) {
  return operand.touch != nullptr ? operand.touch->need : Region(operand.range);
}

bool in_place(const Operand &operand, const Device &device) {
  return operand.storage->memory(device) == MemoryId::Host;
}

} // namespace

Operand Operand::of(Storage &storage, const plan::Touch &touch, bool writes_back) {
  return {&storage, plan::cover(touch.need.hull(), touch.own.hull()), !touch.own.empty(), &touch,
          writes_back && !touch.own.empty()};
}

bool Task::starts_at_once() const {
  return !device().info().remote &&
         std::ranges::all_of(operands_, [&](const Operand &operand) ENGINE_LOCKED {
           const Storage &storage = *operand.storage;
           return (holds_input(operand, device()) ||
                   storage.supplies_at_once(device(), input_of(operand))) &&
                  (!in_place(operand, device()) ||
                   !storage.pending_in_place(operand.range, operand.writes, &device()).blocks());
         });
}

void Task::supply(Lock &lock, std::span<const Region> present) {
  const auto for_each_missing = [&](auto visit) ENGINE_LOCKED {
    for (std::size_t i = 0; i < operands_.size(); ++i)
      if (const Operand &operand = operands_[i]; !holds_input(operand, device()))
        visit(*operand.storage,
              present.empty() ? input_of(operand) : input_of(operand) - present[i]);
  };
  Exchange exchange;
  for_each_missing([&](Storage &storage, const Region &need)
                       ENGINE_LOCKED { exchange.add(storage, device(), need); });
  if (!exchange.empty()) {
    exchange.announce();
    exchange.start(lock);
    exchange.deliver(lock, lane_);
  }
  for_each_missing([&](Storage &storage, const Region &need)
                       ENGINE_LOCKED { storage.supply(lock, *uploads_, need); });
}

void Task::add_earlier_uses(Lock &lock, Fence &after) const {
  for (const Operand &operand : operands_)
    if (in_place(operand, device()))
      operand.storage->await_in_place(lock, operand.range, operand.writes, &device());
  for (const Operand &operand : operands_)
    after.add(
        operand.storage->pending(device(), operand.range, operand.writes, follows_addresses_));
}

void Task::note_uses() const {
  for (const Operand &operand : operands_)
    operand.storage->used(device(), last_, operand.range, operand.writes);
}

bool Task::start_write_back(Lock &lock) {
  returning_ = last_;
  try {
    for (; sound() && returned_ < operands_.size(); ++returned_) {
      const Operand &operand = operands_[returned_];
      if (!operand.writes_back || in_place(operand, device())) continue;
      if (operand.touch->need.intersects(operand.touch->own) ||
          !operand.storage->downloads_at_once(device(), operand.touch->own))
        break;
      operand.storage->await_in_place(lock, operand.range, true);
      touched_host_ = true;
      operand.storage->start_download(lock, *downloads_, operand.touch->own, returning_);
    }
  } catch (const Error &) {
    // `write_back` tries again.
  }
  return sound() && returned_ == operands_.size();
}

void Task::confirm(Lock &lock) {
  returning_.add(last_);
  try {
    returning_.wait(lock);
  } catch (const Error &) {
    state_ = State::Unsound;
    throw;
  }
}

void Task::write_back(Lock &lock) {
  assert(sound());
  for (const Operand &operand : operands_.subspan(returned_)) {
    if (!operand.writes_back || in_place(operand, device())) continue;
    operand.storage->await_in_place(lock, operand.range, true);
    touched_host_ = true;
    operand.storage->download(lock, lane_, operand.touch->own);
  }
  state_ = State::WrittenBack;
}

void Task::commit() {
  assert(sound());
  note_uses();
  for (const Operand &operand : operands_) {
    if (!operand.writes) continue;
    Storage &storage = *operand.storage;
    if (operand.touch == nullptr) {
      storage.written(storage.memory(device()), operand.range);
      continue;
    }
    storage.written(storage.memory(device()), operand.touch->own);
    if (operand.writes_back && state_ == State::WrittenBack)
      storage.copied(MemoryId::Host, operand.touch->own);
  }
}

void Task::abandon() {
  if (!started()) return;
  note_uses();
  for (const Operand &operand : operands_) {
    if (!operand.writes) continue;
    const Region own = operand.touch != nullptr ? operand.touch->own : Region(operand.range);
    Storage &storage = *operand.storage;
    storage.discard(storage.memory(device()), own);
    if (operand.writes_back && touched_host_) storage.discard(MemoryId::Host, own);
  }
}

} // namespace clcl::exec
