#include "exec/output/output.hpp"

#include "exec/output/serialization.hpp"
#include "exec/output/traces.hpp"

#include <strings.h>

namespace clcl::exec {

Output::Output(Kind kind, std::filesystem::path path)
    : kind_(kind), destination_(std::move(path)), shared_(std::getenv("CLCL_DRIVERS") != nullptr) {}

std::string Output::render(const Recording &recording) const {
  if (kind_ == Kind::Report) return report_json(recording);
  const std::string suffix = destination_.path().extension();
  const bool page =
      strcasecmp(suffix.c_str(), ".html") == 0 || strcasecmp(suffix.c_str(), ".htm") == 0;
  return page ? timeline_page(recording) : chrome_trace(recording);
}

void Output::reset() const {
  if (!destination_.is_stream()) destination_.write(render({}));
}

bool Output::worth_updating(const Recording &recording) const {
  constexpr std::size_t few_events = 256;
  return file_events_ < few_events || recording.events() >= own_events_ + file_events_;
}

// Totals are added as the difference from the last update, and events replace the earlier ones,
// which may have been unfinished.
Recording Output::merged(std::string_view file, const Recording &recording, Recording totals) {
  Recording all = kind_ == Kind::Report ? parse_report(file) : parse_embedded_recording(file);
  const auto own = [&](const auto &event) { return event.process == process_; };
  std::erase_if(all.activities, own);
  std::erase_if(all.commands, own);
  totals.subtract_totals(parse_report(totals_));
  totals.activities = recording.activities;
  totals.commands = recording.commands;
  for (Activity &activity : totals.activities) activity.process = process_;
  for (CommandRecord &command : totals.commands) command.process = process_;
  // Events that found no room in the file before are counted already.
  all.dropped_events -= std::min(all.dropped_events, unwritten_events_);
  const std::size_t others = all.events();
  all.add(totals);
  unwritten_events_ = others + recording.events() - all.events();
  return all;
}

void Output::update(const Recording &recording) {
  std::string totals = report_json(recording);
  if (totals == totals_ && recording.events() == own_events_) return;
  std::error_code ignored;
  if (kind_ == Kind::Trace && recording.events() == 0 && !destination_.is_stream() &&
      exists(destination_.path(), ignored))
    return;

  if (shared_ && !destination_.is_stream()) {
    destination_.rewrite([&](std::string_view file) {
      // Read back, names are spelt as in the file, and devices have no handles to match by.
      const Recording all = merged(file, recording, parse_report(totals));
      file_events_ = all.events();
      return render(all);
    });
  } else {
    destination_.write(render(recording));
    file_events_ = recording.events();
  }
  totals_ = std::move(totals);
  own_events_ = recording.events();
}

} // namespace clcl::exec
