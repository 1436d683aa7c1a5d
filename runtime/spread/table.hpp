#pragma once

#include "spread/loop.hpp"
#include "spread/mapping.hpp"

struct ClclSpreadRegion {
  clcl::spread::Site site;
  std::vector<std::size_t> devices; ///< Empty without a clause.
  std::vector<std::shared_ptr<clcl::spread::Mapping>> mappings = {};
};

namespace clcl::spread {

/// Knows which storage stands for which of the program's memory, and for how long. The used parts
/// of its mappings never overlap. Thread-safe.
class Table {
public:
  explicit Table(const std::shared_ptr<exec::Engine> &engine) : spares_(engine) {}

  /// Maps the loop's arrays and runs it. `after_all` is for a loop with a `depend` clause.
  void run(const std::shared_ptr<Loop> &loop, bool after_all);
  /// Completes all loops so far.
  void wait();
  /// Brings the program's memory in `span` up to date, for `clcl_spread_fetch`.
  void fetch(Span span);
  /// The oldest `nowait` loop that nothing has completed.
  std::optional<Site> incomplete();

  void map(ClclSpreadRegion &region, const Variable &variable, Span section);
  void leave(ClclSpreadRegion &region);
  /// The devices of a data region that has the array; none if there is no such region or clause.
  std::vector<std::size_t> devices_of(const Variable &variable);

private:
  using Lock = exec::Lock;
  /// A loop whose arrays are mapped.
  struct Use {
    std::shared_ptr<Loop> loop;
    std::shared_future<void> over;
  };
  /// Arrays of one loop that overlap, and lie in no data region.
  struct Group {
    Span span;
    std::vector<Array *> arrays;
    bool separate = false;
    /// It may include memory that the program changes or frees meanwhile, so it is `separate`.
    bool guessed = false;
    plan::Region returns = {};
  };

  Mapping *region_of(const Variable &variable) const REQUIRES(mutex_);
  /// From the lowest to the highest section that data regions have of the array.
  Span resident_hull(const Variable &variable) const REQUIRES(mutex_);
  std::shared_ptr<Mapping> overlapping(Span span, bool resident) const REQUIRES(mutex_);
  /// Returns a span whose users have to complete first, or else maps the loop's arrays.
  Span try_to_attach(Loop &loop) REQUIRES(mutex_);
  Span place_in_regions(Loop &loop) REQUIRES(mutex_);
  /// Gives an array that is only read, and of which data regions have only parts, a copy of its
  /// own. Returns a span whose users have to complete first, if there is one.
  Span copy_for(Array &array) REQUIRES(mutex_);
  static std::vector<Group> groups_of(Loop &loop);
  void attach(const Group &group, const Loop &loop) REQUIRES(mutex_);
  /// What each array of an unretired loop has of the mapping.
  std::vector<Span> users(const Mapping &mapping) const REQUIRES(mutex_);
  /// Completes the loops that use a mapping that overlaps `span`.
  void settle(Span span) REQUIRES(mutex_);
  /// Waits for the loop without the lock, and lets go of its arrays. Unless it is to `fetch` its
  /// results, it leaves those that other loops use to them.
  void retire(Use use, bool fetch) REQUIRES(mutex_);
  void drop(const std::shared_ptr<Mapping> &mapping) REQUIRES(mutex_);

  exec::Mutex mutex_;
  Spares spares_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<Mapping>> mappings_ GUARDED_BY(mutex_);
  std::vector<Use> uses_ GUARDED_BY(mutex_); ///< The oldest first.
};

} // namespace clcl::spread
