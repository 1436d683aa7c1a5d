// When commands start and end: a discrete-event simulation that catches up with the real clock
// whenever someone looks at it. Any thread may call any function.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace clcl::modelled {

/// Microseconds on the real, steady clock.
double now();

/// Returns within a few microseconds after `time` if a core is free.
void pause_until(double time);

/// Runs one command at a time, in the order in which they become ready.
struct Engine {
  double free_at = 0;
};

struct Command;
using CommandPtr = std::shared_ptr<Command>;

/// An in-order queue.
struct Stream {
  CommandPtr last;
};

struct Times {
  double queued, start, end;
};

/// Appends a command that occupies `engine`, if any, for `duration` once `waits` have ended.
CommandPtr submit(Stream &stream, Engine *engine, double duration, std::vector<CommandPtr> waits);

/// A command that ends only after `open_gate`, which must be called at most once.
CommandPtr make_gate();
void open_gate(const CommandPtr &gate);

/// Empty until the command has ended.
std::optional<Times> times_of(const Command &command);

void wait_for(const Command &command);
void drain(const Stream &stream);

/// Has the driver's own thread run `callback` after the command has ended.
void call_after(CommandPtr command, std::function<void()> callback);

} // namespace clcl::modelled
