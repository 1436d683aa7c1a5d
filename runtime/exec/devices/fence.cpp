#include "exec/devices/fence.hpp"

#include <algorithm>

namespace clcl::exec {

void Fence::add(Device &device, Sequence sequence) {
  if (device.reached(sequence)) return;
  device.promise(sequence);
  if (sequences_.size() <= device.index()) sequences_.resize(device.index() + 1);
  sequences_[device.index()] = std::max(sequences_[device.index()], sequence);
}

void Fence::add(std::shared_ptr<Ticket> ticket) {
  if (std::ranges::find(tickets_, ticket) == tickets_.end()) tickets_.push_back(std::move(ticket));
}

void Fence::add_sequences(const Fence &other) {
  if (sequences_.size() < other.sequences_.size()) sequences_.resize(other.sequences_.size());
  for (std::size_t i = 0; i < other.sequences_.size(); ++i)
    sequences_[i] = std::max(sequences_[i], other.sequences_[i]);
}

void Fence::add(const Fence &other) {
  add_sequences(other);
  for (const auto &ticket : other.tickets_) add(ticket);
  std::erase_if(tickets_, [&](const auto &ticket) {
    if (!ticket->resolved() || ticket->unchecked_) return false;
    add_sequences(ticket->fence());
    return true;
  });
}

void Ticket::fail(const Error &error) {
  failure_ = error;
  unreported_ = unchecked_ = true;
}

void Ticket::resolve(Fence fence) {
  fence_ = std::move(fence);
  resolved_ = true;
  resolved_.notify_all();
}

void Ticket::check() {
  if (!failed()) return;
  unreported_ = unchecked_ = false;
  throw Error(*failure_);
}

void Ticket::report() {
  if (unreported_.exchange(false)) throw Error(*failure_);
}

} // namespace clcl::exec
