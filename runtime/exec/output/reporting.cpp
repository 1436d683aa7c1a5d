#include "exec/output/reporting.hpp"

#include "exec/output/output.hpp"
#include "exec/output/refusals.hpp"
#include "exec/output/summary.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fmt/core.h>
#include <unistd.h>
#include <utility>

namespace clcl::exec {
namespace {

std::vector<Output> files_asked_by(const Settings &settings) {
  std::vector<Output> outputs;
  if (!settings.report.empty()) outputs.emplace_back(Output::Kind::Report, settings.report);
  if (!settings.trace.empty()) outputs.emplace_back(Output::Kind::Trace, settings.trace);
  return outputs;
}

} // namespace

void prepare_outputs(const Settings &settings) {
  const std::vector<Output> outputs = files_asked_by(settings);
  for (const Output &output : outputs) output.destination().check();
  if (outputs.size() == 2 && outputs[0].destination().same_file(outputs[1].destination()))
    throw Error(CL_INVALID_VALUE, fmt::format("the report and the trace cannot both go to {}",
                                              settings.report.c_str()));
  for (const Output &output : outputs) output.reset();
}

/// The subscriptions that share one output, and what ended ones left behind.
class Publisher {
public:
  /// Adds `subscription` to the publisher of `output`, or of the summary if there is none.
  static void join(Subscription &subscription, const std::optional<Output> &output, bool verify) {
    const Lock lock(mutex);
    Publisher &publisher = of(output);
    // Only now are the drivers loaded, whose exit handlers have to run after this one.
    if (!std::exchange(publisher.awaits_at_exit_, true))
      at_exit([&publisher] { publisher.await_devices(); });
    publisher.verify_ = publisher.verify_ || verify;
    publisher.live_.push_back(&subscription);
    subscription.publishers_.push_back(&publisher);
  }

  /// Has `output`, or the summary if there is none, written at the end even without a subscription.
  static void expect(const std::optional<Output> &output) {
    const Lock lock(mutex);
    of(output);
  }

  void leave(const Subscription &subscription) {
    if (!owned()) return;
    const Lock lock(mutex);
    std::erase(live_, &subscription);
    collect(subscription, ended_);
    if (live_.empty()) update(finished_ ? Occasion::Exit : Occasion::Pause);
  }

  /// The process's last word. Drivers may be gone by now, so no device is asked.
  static void finish_all() {
    if (latest_process != getpid()) return;
    const Lock lock(mutex);
    // The program's buffered output comes first where both go to one place.
    std::fflush(stdout);
    for (Publisher &publisher : all())
      if (publisher.owned()) publisher.finish();
  }

private:
  enum class Occasion : std::uint8_t { Pause, Exit, Last };

  static std::deque<Publisher> &all() {
    static auto &publishers = *new std::deque<Publisher>;
    return publishers;
  }

  static Publisher &of(const std::optional<Output> &output) REQUIRES(mutex) {
    latest_process = getpid();
    for (Publisher &publisher : all())
      if (publisher.owned() && publisher.output_ == output) return publisher;
    all().emplace_back().output_ = output;
    return all().back();
  }

  /// A forked child has its parent's publishers, and must not count their work again.
  bool owned() const { return process_ == getpid(); }

  void collect(const Subscription &subscription, Recording &sum) const {
    const bool events = output_ && output_->kind() == Output::Kind::Trace;
    subscription.recorder_.with(
        [&](const Recording &part) { events ? sum.add(part) : sum.add_totals(part); });
  }

  /// Calls `function` with all that has been recorded.
  template <class Function> void with_recording(Function function) REQUIRES(mutex) {
    ended_.refusals = refusals_so_far();
    if (live_.empty()) return function(ended_);
    Recording sum = ended_;
    for (const Subscription *subscription : live_) collect(*subscription, sum);
    function(sum);
  }

  void update(Occasion occasion) REQUIRES(mutex) {
    if (!output_ || (occasion != Occasion::Last && output_->destination().is_stream())) return;
    try {
      with_recording([&](const Recording &recording) {
        if (occasion != Occasion::Pause || output_->worth_updating(recording))
          output_->update(recording);
      });
    } catch (const std::exception &error) {
      if (!std::exchange(warned_, true)) warn(error.what());
    }
  }

  /// Writes before any static destructor runs, since one of them may crash.
  void await_devices() {
    if (!owned()) return;
    const Lock lock(mutex);
    for (const Subscription *subscription : live_) subscription->await_devices_();
    update(Occasion::Exit);
  }

  void finish() REQUIRES(mutex) {
    finished_ = true;
    if (output_) return update(Occasion::Last);
    with_recording([&](const Recording &recording) REQUIRES(mutex) {
      std::fputs(summary_text(recording, verify_).c_str(), stderr);
    });
  }

  static inline Mutex mutex;
  static inline std::atomic<pid_t> latest_process = 0;

  pid_t process_ = getpid();
  std::optional<Output> output_;
  bool verify_ GUARDED_BY(mutex) = false;
  bool awaits_at_exit_ GUARDED_BY(mutex) = false;
  bool warned_ GUARDED_BY(mutex) = false;
  bool finished_ GUARDED_BY(mutex) = false;
  Recording ended_ GUARDED_BY(mutex);
  std::vector<const Subscription *> live_ GUARDED_BY(mutex);
};

// The dynamic linker calls this after the program's own exit handlers and static destructors.
[[gnu::destructor]] static void finish_outputs() { run_exit_step(Publisher::finish_all); }

void expect_launches() {
  static std::atomic<bool> expected = false;
  if (expected || expected.exchange(true) || std::getenv("CLCL_SUMMARY") == nullptr) return;
  try {
    const Settings settings = read_settings();
    if (settings.summary) Publisher::expect(std::nullopt);
    // Only there does an empty report add to what others have written, and not replace it.
    if (std::getenv("CLCL_DRIVERS") == nullptr || settings.report.empty()) return;
    if (const Output report(Output::Kind::Report, settings.report);
        !report.destination().is_stream())
      Publisher::expect(report);
  } catch (const Error &) {
    // The call that needs the bad setting reports it.
  }
}

Subscription::Subscription(Recorder &recorder, const Settings &settings,
                           std::function<void()> await_devices)
    : recorder_(recorder), await_devices_(std::move(await_devices)) {
  const std::vector<Output> outputs = files_asked_by(settings);
  if (outputs.empty() && !settings.summary) return;
  const std::span listed = all_devices();
  recorder.with([&](Recording &recording) {
    recording.profiled = std::getenv("CLCL_PROFILE") != nullptr;
    for (DeviceRecord &device : recording.devices)
      if (const auto found = std::ranges::find(listed, device.id); found != listed.end())
        device.number = found - listed.begin();
  });
  for (const Output &output : outputs) Publisher::join(*this, output, settings.verify);
  if (settings.summary) Publisher::join(*this, std::nullopt, settings.verify);
}

Subscription::~Subscription() {
  await_devices_();
  for (Publisher *publisher : publishers_) publisher->leave(*this);
}

} // namespace clcl::exec
