// What a comparison has measured, and what follows from it.
#pragma once

#include "clcl/compare/streams.hpp"
#include "exec/output/recorder.hpp"

#include <array>
#include <set>

namespace clcl::compare {

struct Run {
  exec::Time time = 0; ///< Of the whole process.
  int status = 0;      ///< The exit status, or the negated number of the signal that killed it.
  exec::Recording report = {}; ///< Empty for a plain run.
};

/// Runs that were made alike. All functions need at least one.
struct Series {
  std::vector<Run> runs;

  exec::Time median() const;
  exec::Time least() const;
  exec::Time most() const;
  /// The least and the most time without outliers: one at each end for every four runs past three.
  exec::Interval spread() const;
  /// The run with the median time, or the faster of the two beside it.
  const Run &typical() const;
};

struct Side {
  Series cold, warm;
  /// Runs after the cold ones that still compiled kernels, and so do not count as warm.
  Series settling = {};
  /// The end of the standard error of its first run that failed.
  std::vector<std::string> last_errors;

  std::set<int> statuses() const;
};

enum class Outcome : std::uint8_t { Faster, Slower, Same, Unknown };

/// How `candidate` compares with `baseline`. Times differ only if their spreads do not overlap, and
/// their medians lie further apart than the mean spread and than 2%. A single run has no spread, so
/// its outcome is `Unknown`.
Outcome judge(const Series &baseline, const Series &candidate);

/// What clcl does for a program, in the order in which a comparison turns them off.
enum class Feature : std::uint8_t { Specializing, Splitting, Transfers };
inline constexpr std::array all_features{Feature::Specializing, Feature::Splitting,
                                         Feature::Transfers};

/// Whether the feature had a part in the run that could show in its time.
bool played_a_part(Feature feature, const Run &run);

/// Warm runs under clcl without a feature, and without those of the earlier ablations.
struct Ablation {
  Feature feature;
  Series warm = {}, settling = {};
};

/// The difference between two series of warm runs.
struct Gain {
  exec::Time saved; ///< Negative for a loss.
  Outcome outcome;
};

struct Results {
  std::vector<std::string> command;
  Side plain, clcl;
  std::vector<Ablation> ablations;
  Agreement output;
  std::vector<std::string> warnings; ///< From clcl.
  /// The report of the run that verified, if one did.
  std::optional<exec::Recording> verified;
  bool left_processes = false;
  /// Whether clcl was at work in the plain runs too, as it is in a program that links it.
  bool plain_uses_clcl = false;

  /// The report of the typical warm run under clcl.
  const exec::Recording &report() const { return clcl.warm.typical().report; }
  /// Whether all runs of both sides ended with one status.
  bool same_status() const;
  /// Whether each side ended only in ways in which the other did too. If not, times say nothing.
  bool comparable() const { return plain.statuses() == clcl.statuses(); }
  /// Whether the times show what clcl does to the program.
  bool has_verdict() const { return comparable() && !plain_uses_clcl; }
  /// Whether all runs exited with 0, and verification found nothing.
  bool succeeded() const;
  /// What a feature saved; nothing if that was not measured.
  std::optional<Gain> gain(Feature feature) const;
  /// What clcl saved without the features whose gains were measured. With those, it adds up to the
  /// whole difference between the sides.
  Gain remaining_gain() const;
  /// The kernels that did not always run on several devices, the longest first.
  std::vector<const exec::KernelRecord *> unsplit_kernels() const;
};

/// The results as a page of text that ends with a verdict. Both sides need a warm run.
std::string results_text(const Results &results);
/// The results as a JSON document. Both sides need a warm run.
std::string results_json(const Results &results);

} // namespace clcl::compare
