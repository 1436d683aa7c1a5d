#include "exec/programs/timing_store.hpp"

#include "exec/system/threads.hpp"
#include "metadata/json_number.hpp"

#include <nlohmann/json.hpp>

namespace clcl::plan {

using metadata::whole_number;

namespace {

/// Forecasts multiply and divide these, and have to stay finite.
double measurement(double value) {
  if (value < 1e-60 || value > 1e9) throw std::invalid_argument("no measurement has this value");
  return value;
}

} // namespace

void to_json(nlohmann::json &json, const Estimate &estimate) {
  json = {
      {"value", estimate.value}, {"samples", estimate.samples}, {"rejected", estimate.rejected}};
}

void to_json(nlohmann::json &json, const Shape &shape) {
  json = {{"items", shape.items}, {"work", shape.work}, {"group_size", shape.group_size}};
}

void to_json(nlohmann::json &json, const Timings &timings) {
  json = {{"alone", timings.alone},
          {"beside", timings.beside},
          {"corrections", timings.corrections},
          {"decisions", timings.decisions},
          {"seconds", timings.seconds}};
}

void from_json(const nlohmann::json &json, Estimate &estimate) {
  estimate = {json.at("value"), whole_number<std::uint16_t>(json.at("samples"), "samples"),
              whole_number<std::uint16_t>(json.at("rejected"), "rejected")};
  if (estimate) measurement(estimate.value);
}

void from_json(const nlohmann::json &json, Shape &shape) {
  shape = {whole_number<std::int16_t>(json.at("items"), "items"),
           whole_number<std::int16_t>(json.at("work"), "work"),
           whole_number<std::uint64_t>(json.at("group_size"), "group_size")};
}

void from_json(const nlohmann::json &json, Timings &timings) {
  json.at("alone").get_to(timings.alone);
  json.at("beside").get_to(timings.beside);
  for (const nlohmann::json &entry : json.at("corrections"))
    entry.at(1).get_to(timings.corrections[whole_number<DeviceSet>(entry.at(0), "corrections")]);
  timings.decisions = whole_number<std::uint64_t>(json.at("decisions"), "decisions");
  timings.seconds = json.at("seconds");
}

void to_json(nlohmann::json &json, const LoopHistory &loop) {
  json = {{"seconds", loop.seconds},
          {"longest_run", loop.longest_run},
          {"weights", loop.weights},
          {"layouts", nlohmann::json::array()}};
  for (const LoopHistory::Outcome &outcome : loop.outcomes)
    json["layouts"].push_back({{"weights", outcome.layout.weights},
                               {"lead", outcome.layout.home},
                               {"dimensions", outcome.layout.dimensions},
                               {"cost", outcome.cost()},
                               {"at", outcome.at}});
}

/// Throws unless its layouts suit this many devices.
LoopHistory read_loop(const nlohmann::json &json, std::size_t devices) {
  LoopHistory loop{{}, {}, json.at("seconds"), json.at("longest_run")};
  for (const nlohmann::json &site : json.at("weights"))
    loop.weights[whole_number<std::uint64_t>(site.at(0), "weights")] = measurement(site.at(1));
  for (const nlohmann::json &entry : json.at("layouts")) {
    Layout layout{entry.at("weights"), whole_number<std::uint8_t>(entry.at("lead"), "lead")};
    for (const nlohmann::json &site : entry.at("dimensions"))
      layout.dimensions[whole_number<std::uint64_t>(site.at(0), "dimensions")] =
          std::min<unsigned>(whole_number<std::uint8_t>(site.at(1), "dimensions"), 2);
    check_weights(layout.weights);
    const double cost = measurement(entry.at("cost"));
    if (layout != Layout() && (layout.weights.size() != devices || layout.home >= devices))
      throw std::invalid_argument("no loop has this layout");
    loop.outcomes.push_back({std::move(layout), cost, cost, entry.at("at")});
  }
  return loop;
}

namespace {

nlohmann::json write_facts(const Facts &facts) {
  nlohmann::json list = nlohmann::json::array();
  for (unsigned number = 0; number < Facts::most; ++number)
    if (facts.has(number)) list.push_back({number, facts.values[number]});
  return list;
}

Facts read_facts(const nlohmann::json &list) {
  Facts facts;
  for (const nlohmann::json &fact : list) {
    const unsigned number = whole_number<std::uint8_t>(fact.at(0), "facts");
    const auto value = whole_number<std::uint64_t>(fact.at(1), "facts");
    if (number >= Facts::most || (number < Facts::offset && value == 0))
      throw std::invalid_argument("no launch has this fact");
    facts.set(number, value);
  }
  return facts;
}

Samples read_samples(const nlohmann::json &list) {
  Samples samples;
  for (const nlohmann::json &seconds : list) samples.add(measurement(seconds));
  return samples;
}

} // namespace

nlohmann::json write_variants(const VariantHistory::Stored &history) {
  nlohmann::json json{{"facts", write_facts(history.demand.facts)},
                      {"launches", history.demand.launches},
                      {"groups", history.demand.groups},
                      {"general", history.general.latest},
                      {"variants", nlohmann::json::array()}};
  for (const Variant &variant : history.variants)
    json["variants"].push_back({{"facts", write_facts(variant.assumed)},
                                {"judged", variant.state != Variant::State::OnTrial},
                                {"kept", variant.state == Variant::State::Kept},
                                {"general", variant.general.latest},
                                {"own", variant.own.latest},
                                {"built", variant.built}});
  return json;
}

VariantHistory read_variants(const nlohmann::json &json) {
  using State = Variant::State;
  VariantHistory::Stored history{{},
                                 {read_facts(json.at("facts")),
                                  whole_number<std::uint64_t>(json.at("launches"), "launches"),
                                  whole_number<std::uint64_t>(json.at("groups"), "groups")},
                                 read_samples(json.at("general"))};
  for (const nlohmann::json &entry : json.at("variants")) {
    const State verdict = entry.at("kept").get<bool>() ? State::Kept : State::Rejected;
    history.variants.push_back({read_facts(entry.at("facts")),
                                entry.at("judged").get<bool>() ? verdict : State::OnTrial,
                                read_samples(entry.at("general")), read_samples(entry.at("own")),
                                whole_number<DeviceSet>(entry.at("built"), "built")});
  }
  return VariantHistory(std::move(history));
}

} // namespace clcl::plan

namespace clcl::exec {
namespace {

/// Version 1 has no loops and no variants.
constexpr int timings_version = 2;
constexpr std::size_t most_loops = 64;

} // namespace

std::shared_ptr<TimingStore> TimingStore::open(const Settings &settings, const std::string &key,
                                               std::size_t devices) {
  struct Open {
    Open() {
      at_exit([this] {
        const Lock lock(mutex);
        for (const auto &entry : stores)
          if (const auto store = entry.second.lock()) store->save();
      });
    }
    Mutex mutex;
    std::map<std::string, std::weak_ptr<TimingStore>> stores GUARDED_BY(mutex);
  };
  static Open &all = *new Open;
  const Lock lock(all.mutex);
  std::erase_if(all.stores, [](const auto &entry) { return entry.second.expired(); });
  std::weak_ptr<TimingStore> &known = all.stores[settings.cache.string() + '\n' + key];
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
    if (stored.at("version") != 1 && stored.at("version") != timings_version) return;
    for (const nlohmann::json &loop : stored.value("loops", nlohmann::json::array()))
      loops_[metadata::whole_number<std::uint64_t>(loop.at(0), "loops")] =
          plan::read_loop(loop.at(1), devices);
    for (const nlohmann::json &entry : stored.value("variants", nlohmann::json::array()))
      variants_[{entry.at(0), metadata::whole_number<std::uint8_t>(entry.at(1), "variants")}] =
          plan::read_variants(entry.at(2));
    build_seconds_ = stored.value("build_seconds", 0.0);
    used_ = metadata::whole_number<plan::DeviceSet>(stored.at("used"), "used");
    for (const auto &kernel : stored.at("kernels").items())
      for (auto &[shape, timings] : kernel.value().get<std::map<plan::Shape, plan::Timings>>())
        if (timings.alone.size() == devices && timings.beside.size() == devices)
          history(kernel.key()).timings(shape) = std::move(timings);
    is_new_ = changed_ = false;
  } catch (const std::exception &) {
    kernels_.clear();
    loops_.clear();
    variants_.clear();
  }
}

plan::KernelHistory &TimingStore::history(const std::string &kernel) {
  const Lock lock(mutex());
  return kernels_.try_emplace(kernel, devices_).first->second;
}

bool TimingStore::keeps(std::uint64_t site, std::size_t device) {
  return std::ranges::any_of(loops_,
                             [&](const auto &loop) { return loop.second.keeps(site, device); });
}

plan::LoopHistory &TimingStore::loop(std::uint64_t key) {
  if (loops_.size() >= most_loops && !loops_.contains(key))
    loops_.erase(
        std::ranges::min_element(loops_, {}, [](const auto &loop) { return loop.second.seconds; }));
  return loops_[key];
}

void TimingStore::save() {
  const Lock lock(mutex());
  if (!std::exchange(changed_, false)) return;
  nlohmann::json stored{
      {"version", timings_version},          {"used", used_.load()},
      {"kernels", nlohmann::json::object()}, {"loops", loops_},
      {"build_seconds", build_seconds_},     {"variants", nlohmann::json::array()}};
  for (const auto &[key, history] : variants_)
    if (const auto kept = history.stored(); !kept.variants.empty() || kept.demand.launches != 0)
      stored["variants"].push_back({key.first, key.second, plan::write_variants(kept)});
  for (const auto &[name, history] : kernels_)
    if (!history.shapes().empty()) stored["kernels"][name] = history.shapes();
  cache_.store(key_, stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

} // namespace clcl::exec
