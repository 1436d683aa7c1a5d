#pragma once

#include "spread/chunks.hpp"

#include <future>

namespace clcl::spread {

/// One execution of a spread loop. It is described, then mapped by the `Table`, and then runs as
/// one launch or as a job a chunk.
class Loop {
public:
  Loop(const Context &context, const ClclSpreadLoop &site, std::uint64_t iterations,
       Clauses clauses);

  // These describe the loop, as the calls of `<clcl/spread.h>` with like names do.
  void add_value(const void *value, std::size_t size);
  void add_array(Variable variable);
  std::optional<plan::GroupRange> next();
  void add_section(int array, std::int64_t lower, std::int64_t length);

  /// Settles what each array needs. `resident` gives the hull of an array's parts in data regions.
  void survey(const std::function<Span(const Variable &)> &resident);
  /// Throws if a guess cannot be read. Any wait may end the life of memory next to an array.
  void check_guesses() const;

  Site site() const;
  /// False in spite of the clause if the loop would write back elements that the program has no
  /// reason to leave alone meanwhile. Valid after `survey`.
  bool nowait() const;
  Clauses &clauses() { return clauses_; }
  std::span<Array> arrays() { return arrays_; }
  const exec::Kernel &kernel() const { return *code_.kernel(); }
  std::span<const plan::Chunk> chunks() const { return chunks_; }
  bool is_cut() const { return !chunks_.empty(); }

  // The rest is for a loop that has been mapped.

  /// Whether one launch can follow the schedule, with work-groups of a useful size.
  bool fits_one_launch() const;
  void run_whole() const;
  /// Returns without waiting. Each chunk starts once those of earlier loops that it depends on are
  /// done. The result is ready, or has a `Fault`, when all are over.
  std::shared_future<void> start_chunks();

private:
  /// Throws if iterations certainly touch something outside `sections`, which are by array.
  void check(plan::GroupRange iterations, std::span<const Reach> reach,
             std::span<const plan::Region> sections) const;
  void finish_chunk();
  /// Sets the arrays' `spans` to what each chunk may touch.
  void trace_chunks();
  /// Settles an array that has no section. Data regions have parts of it within `present`.
  void infer(std::size_t index, const Reach &reach, Span present);
  bool uses_all_devices() const;
  bool uses_one_device() const;
  /// The largest size up to the preferred one at which every chunk starts a work-group.
  std::uint64_t common_group_size() const;
  std::vector<plan::Chunk> stream(std::uint64_t groups) const;
  exec::Launch launch(plan::GroupRange iterations, std::uint64_t group,
                      std::optional<std::size_t> chunk) const;

  const ClclSpreadLoop &site_;
  const Code &code_;
  std::shared_ptr<exec::Engine> engine_;
  std::uint64_t iterations_;
  Clauses clauses_;
  std::vector<exec::Argument> arguments_;
  std::vector<Array> arrays_;
  /// Stands for the arrays that are not null, though nothing of them is mapped.
  std::shared_ptr<exec::Storage> placeholder_;
  std::vector<plan::Chunk> chunks_;
  std::size_t given_ = 0;              ///< The chunks that `next` has returned.
  bool open_ = false;                  ///< Whether the latest chunk is still taking sections.
  std::vector<plan::Region> sections_; ///< The latest chunk's sections, by array.
};

} // namespace clcl::spread
