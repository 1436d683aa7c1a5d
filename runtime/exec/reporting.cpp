#include "exec/reporting.hpp"

#include "exec/text.hpp"

#include <nlohmann/json.hpp>

namespace clcl::exec {

std::string report_json(const Recording &recording) {
  using Json = nlohmann::ordered_json;
  Json report{{"version", 1},
              {"bytes_moved", recording.bytes_moved},
              {"devices", Json::array()},
              {"kernels", Json::array()}};
  for (const DeviceInfo &device : recording.devices)
    report["devices"].push_back({{"name", device.name}, {"platform", device.platform_name}});
  for (const KernelRecord &kernel : recording.kernels)
    report["kernels"].push_back({{"name", kernel.name},
                                 {"launches", kernel.launches},
                                 {"split_launches", kernel.split_launches},
                                 {"fused_launches", 0},
                                 {"groups", kernel.groups},
                                 {"merges", kernel.merges()},
                                 {"reason", kernel.reason.empty() ? Json() : Json(kernel.reason)},
                                 {"choice", kernel.choice.empty() ? Json() : Json(kernel.choice)},
                                 {"bytes_moved", kernel.bytes_moved},
                                 {"verified_launches", kernel.verified_launches},
                                 {"mismatches", kernel.mismatches}});
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void prepare_outputs(const Settings &settings) {
  if (!settings.report.empty()) write_file(settings.report, report_json({}));
}

/// The subscriptions that share one set of output files, and what ended ones left behind.
class Publisher {
public:
  /// Calls `function` under the lock with the publisher for `settings`, if they ask for output.
  static void with(const Settings &settings, const std::function<void(Publisher &)> &function) {
    if (settings.report.empty()) return;
    static std::mutex mutex;
    static auto &all = *new std::deque<Publisher>;
    const std::lock_guard lock(mutex);
    for (Publisher &publisher : all)
      if (publisher.settings_.report == settings.report) return function(publisher);
    all.emplace_back().settings_ = settings;
    at_exit([&publisher = all.back()] {
      const std::lock_guard lock(mutex);
      for (const Subscription *subscription : publisher.live_) subscription->settle_();
      if (!publisher.live_.empty()) publisher.publish();
    });
    function(all.back());
  }

  void add(const Subscription &subscription) { live_.push_back(&subscription); }

  void remove(const Subscription &subscription) {
    std::erase(live_, &subscription);
    ended_.add(subscription.recorder_.snapshot());
    if (live_.empty()) publish();
  }

private:
  void publish() const {
    Recording all = ended_;
    for (const Subscription *subscription : live_) all.add(subscription->recorder_.snapshot());
    try {
      write_file(settings_.report, report_json(all));
    } catch (const Error &error) {
      warn(error.what());
    }
  }

  Settings settings_;
  Recording ended_;
  std::vector<const Subscription *> live_;
};

Subscription::Subscription(Recorder &recorder, const Settings &settings,
                           std::function<void()> settle)
    : recorder_(recorder), settings_(settings), settle_(std::move(settle)) {
  Publisher::with(settings_, [&](Publisher &publisher) { publisher.add(*this); });
}

Subscription::~Subscription() {
  settle_();
  Publisher::with(settings_, [&](Publisher &publisher) { publisher.remove(*this); });
}

} // namespace clcl::exec
