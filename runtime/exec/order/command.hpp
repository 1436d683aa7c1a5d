// What a front end asks of the engine, and what it gets back to wait for.
#pragma once

#include "exec/devices/lane.hpp"
#include "plan/forecast.hpp"

namespace clcl::exec {

class Pending;

/// Stands for the completion of some commands. Only `Order` looks inside.
class Frontier {
  friend class Order;
  Fence fence_;
  /// The commands whose completions are not known yet, and those with a failure to report.
  std::vector<std::shared_ptr<Pending>> pending_;
};

/// Stands for one command. It does not change, so threads may share it.
struct Receipt {
  /// The completion of the command and of all that the program ordered before it.
  Frontier done;
  /// The deferred command. Null if it was issued inside its call.
  std::shared_ptr<Pending> pending;
};

/// Where and how a command runs.
struct Placement {
  /// Whether the caller may be kept waiting until the command is issued, which means that the
  /// devices have taken it, and that all its effects on the host are complete. Its failure is then
  /// thrown.
  bool blocking = true;
  /// Whether the caller may wait for this command by itself, while later ones are running.
  bool awaited = false;
  /// The number of the lane to use on each device, for a program that orders its own commands.
  std::optional<unsigned> lane = {};
  /// Set if the command belongs on one device, which then does all of it.
  std::optional<std::size_t> device = {};
  /// If it has any, a launch becomes a job for the first of these devices that is free, and goes to
  /// another only if that refuses. Of such jobs, those of a higher `priority` start first.
  plan::DeviceSet job_devices = 0;
  std::uint64_t priority = 0;
  std::shared_ptr<Timekeeper> timekeeper = {};
};

/// One call of a front end. It refers to the caller's data.
struct Command {
  Placement placement = {};
  /// The queue that the command joins. Without one, it joins the engine's own, whose failures the
  /// next command without a queue throws.
  Frontier *queue = nullptr;
  /// Whether it comes after all that is in `queue`.
  bool in_order = true;
  /// Further commands that it comes after, and with which it fails if they never ran.
  std::span<const Receipt *const> waits = {};
  /// Commands that it comes after, whatever becomes of them.
  const Frontier *barrier = nullptr;
  /// If this earlier command fails, the new one does nothing, and succeeds.
  const Receipt *prerequisite = nullptr;
  Receipt *receipt = nullptr; ///< Filled in, if given.
};

} // namespace clcl::exec
