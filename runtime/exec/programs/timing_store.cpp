#include "exec/programs/timing_store.hpp"

#include "exec/system/threads.hpp"

#include <nlohmann/json.hpp>

namespace clcl::plan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Estimate, value, samples, rejected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, items, work, group_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timings, alone, beside, corrections, decisions, seconds)

} // namespace clcl::plan

namespace clcl::exec {
namespace {

constexpr int timings_version = 1;

} // namespace

std::shared_ptr<TimingStore> TimingStore::open(const Settings &settings, const std::string &key,
                                               std::size_t devices) {
  static std::mutex mutex;
  static auto &stores = *new std::map<std::string, std::weak_ptr<TimingStore>>;
  static std::once_flag hooked;
  std::call_once(hooked, [] {
    at_exit([] {
      const std::lock_guard lock(mutex);
      for (const auto &entry : stores)
        if (const auto store = entry.second.lock()) store->save();
    });
  });
  const std::lock_guard lock(mutex);
  std::erase_if(stores, [](const auto &entry) { return entry.second.expired(); });
  std::weak_ptr<TimingStore> &known = stores[settings.cache.string() + '\n' + key];
  std::shared_ptr<TimingStore> store = known.lock();
  if (!store) store.reset(new TimingStore(settings, key, devices));
  known = store;
  return store;
}

TimingStore::TimingStore(const Settings &settings, std::string key, std::size_t devices)
    : cache_(settings, Cache::Kind::Timings), key_(std::move(key)), devices_(devices) {
  const auto text = cache_.load(key_);
  if (!text) return;
  try {
    const auto stored = nlohmann::json::parse(*text);
    if (stored.at("version") != timings_version) return;
    used_ = stored.at("used").get<plan::DeviceSet>();
    for (const auto &kernel : stored.at("kernels").items())
      for (auto &[shape, timings] : kernel.value().get<std::map<plan::Shape, plan::Timings>>())
        if (timings.alone.size() == devices && timings.beside.size() == devices)
          history(kernel.key()).timings(shape) = std::move(timings);
  } catch (const nlohmann::json::exception &) {
    kernels_.clear();
  }
}

plan::KernelHistory &TimingStore::history(const std::string &kernel) {
  const std::lock_guard lock(mutex_);
  return kernels_.try_emplace(kernel, devices_).first->second;
}

void TimingStore::save() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(changed_, false)) return;
  nlohmann::json stored{
      {"version", timings_version}, {"used", used_.load()}, {"kernels", nlohmann::json::object()}};
  for (const auto &[name, history] : kernels_)
    if (!history.shapes().empty()) stored["kernels"][name] = history.shapes();
  cache_.store(key_, stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

} // namespace clcl::exec
