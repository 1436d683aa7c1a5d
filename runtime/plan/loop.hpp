// Some periods of a program's loop, and what they would take in the steady state.
#pragma once

#include "plan/forecast.hpp"
#include "plan/plan_cache.hpp"

#include <deque>

namespace clcl::plan {

/// Where all launches of a loop run. A *site* is a kernel with launches of one `Shape`.
struct Layout {
  /// By device, its share of each split. Empty if each launch decides by itself.
  std::vector<double> weights = {};
  /// The device for the launches that stay whole.
  std::size_t home = 0;
  /// For each site that is split, the dimension that is divided.
  std::map<std::uint64_t, unsigned> dimensions = {};

  static Layout single(std::size_t device, std::size_t devices);
  DeviceSet devices() const;
  /// The division of a launch, and one chunk for each device that takes part.
  std::pair<Division, std::vector<Chunk>> cut(std::uint64_t site, const Grid &grid) const;
  bool operator==(const Layout &) const = default;
};

/// Recorded commands. It owns copies of all that it needs to play them.
class Loop {
public:
  struct Site {
    Site(std::uint64_t name, metadata::Kernel described)
        : key(name), kernel(std::move(described)), plans(kernel) {}
    std::uint64_t key;
    metadata::Kernel kernel;
    PlanCache plans;

    // Set these before playing.
    /// By device, the seconds for one unit, as in `Timings`. Infinite if it is not to run there.
    std::vector<double> alone, beside;
    DeviceSet timed = 0; ///< The devices whose rates are their own, and not guessed.
    /// Whether its launches are long enough to be worth more devices.
    bool heavy = false;
    /// The *work* in one unit, if it is heavy: the seconds that the primary took when first timed.
    double weight = 0;
  };
  /// A storage as it is before its command. `serial` tells it from all others.
  struct Operand {
    std::uint64_t serial;
    StorageState state;
  };
  enum class Transfer : std::uint8_t { Read, Write, Copy, Fill };

  /// Starts a recording of an even number of periods, and enough for a few buffers to rotate. It
  /// keeps the plans of the last.
  void restart(std::size_t period);

  std::size_t period() const { return period_; }
  /// How many commands it takes.
  std::size_t length() const { return length_; }
  bool full() const { return steps_.size() == length_; }
  void add(std::uint64_t site, const LaunchFacts &facts, double units,
           std::span<const Operand> storages);
  /// For a copy, `range` lies in the first of two storages, and `to` is its start in the second.
  void add(Transfer transfer, std::span<const Operand> storages, Range range, std::uint64_t to = 0);
  /// Counts a command that no layout can change.
  void add_other();
  std::list<Site> &sites() { return sites_; }
  /// A GPU that has been timed on some heavy sites is taken to compare with the primary on the
  /// other sites as it does on those, whatever its nominal speed.
  void extend_timings(const Machine &machine, std::size_t primary);

  struct Candidate {
    Layout layout;
    /// The seconds of the steady state for each second of work.
    double cost = 0;
    /// What it takes on top of that to bring the data from where it is.
    double move = 0;
    double work = 0; ///< In all recorded commands.
    /// Whether a trial would time a device for the first time.
    bool explores = false;
    std::vector<double> busy = {}; ///< By device, the seconds of its shares in the steady state.
  };
  /// Plays all commands on copies of the directories, and charges for the second half.
  Candidate price(const Machine &machine, const Layout &layout, std::size_t primary);
  /// The primary alone, the fastest other device alone, and teams of the `available` devices whose
  /// shares and divisions agree from kernel to kernel. The cheapest comes first, and a GPU that is
  /// yet to be timed last.
  std::vector<Candidate> candidates(const Machine &machine, std::size_t primary,
                                    DeviceSet available);

private:
  struct Buffer {
    std::uint64_t serial;
    Directory directory;
    StorageState state;
  };
  struct Step {
    std::vector<std::size_t> buffers = {};
    Site *site = nullptr; ///< Null for a transfer.
    Grid grid = {};
    std::vector<std::vector<std::byte>> values = {};
    std::vector<metadata::Argument> arguments = {};
    std::vector<Binding> bindings = {};
    double units = 0;
    Transfer transfer = Transfer::Fill;
    Range range = {};
    std::uint64_t to = 0;

    LaunchFacts facts() const { return {site->kernel, grid, arguments, bindings, buffers.size()}; }
  };
  class Player;
  class Search;

  Step &add_step(std::span<const Operand> storages);

  std::size_t period_ = 0, length_ = 0;
  std::list<Site> sites_, earlier_sites_;
  std::vector<Buffer> buffers_;
  std::deque<Step> steps_;
};

} // namespace clcl::plan
