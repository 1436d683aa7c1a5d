#include "exec/devices/favourite.hpp"

#include "exec/devices/tenancy.hpp"

namespace clcl::exec {

Favourite::Favourite(const Settings &settings, std::span<const Device *const> equals)
    : cache_(settings, Cache::Kind::Timings) {
  for (const Device *gpu : equals)
    key_ += ' ' + slots_.emplace_back(gpu, std::to_string(slot_of(gpu->info()))).second;
}

const Device *Favourite::load() const {
  const std::optional<std::string> stored = cache_.load(key_);
  for (const auto &[gpu, slot] : slots_)
    if (slot == stored) return gpu;
  return nullptr;
}

void Favourite::store(const Device &device) const {
  for (const auto &[gpu, slot] : slots_)
    if (gpu == &device && load() != gpu) cache_.store(key_, slot);
}

} // namespace clcl::exec
