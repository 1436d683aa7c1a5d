// Decides which variants of a kernel are built, and which are kept.
#pragma once

#include "metadata/variant.hpp"
#include "plan/history.hpp"

namespace clcl::plan {

using metadata::Facts;

/// The latest few times of a kernel, in seconds for each work-group.
struct Samples {
  std::vector<double> latest;

  void add(double seconds);
  /// The lower median, so that a first launch which had to be compiled counts only while alone.
  double median() const;
};

struct Variant {
  enum class State : std::uint8_t { OnTrial, Kept, Rejected };

  Facts assumed;
  State state = State::OnTrial;
  Samples general = {}, own = {}; ///< Of launches that fit it.
  DeviceSet built = 0;            ///< The devices that have built it in any run.
  // For this run only:
  std::uint64_t id = 0; ///< Not 0, and unique in its history.
  std::uint64_t launches = 0;
  unsigned trials = 0;

  /// How many times as fast as the general kernel it has been. 0 if that is not known.
  double speedup() const;
};

/// The launches that fit no variant, and what they have in common.
struct Misfits {
  Facts facts;
  std::uint64_t launches = 0, groups = 0;
};

/// What a variant would cost, and how likely it is to gain.
struct Outlook {
  double build_seconds = 0;
  bool gpu = false;
  bool accumulates = false; ///< As `metadata::accumulates_in_memory`.
};

/// The variants of one kernel on one kind of device, over all runs of its program.
class VariantHistory {
public:
  struct Stored {
    std::vector<Variant> variants;
    Misfits demand;
    Samples general; ///< Of the launches in `demand`.
  };
  VariantHistory() = default;
  explicit VariantHistory(Stored stored);
  Stored stored() const;
  const std::vector<Variant> &variants() const { return variants_; }
  /// Null if it has been replaced. Valid until the next call of `fit` or `insist`.
  Variant *find(std::uint64_t id);

  /// The first variant that a launch with these facts fits, or null.
  const Variant *find(const Facts &facts) const;
  /// Counts a launch of so many work-groups, and returns the variant that it fits, or null. That is
  /// a new one if the launches that fit none have earned a build. A sampled launch stands for
  /// several `launches`.
  Variant *fit(const Facts &facts, std::uint64_t groups, const Outlook &outlook,
               std::uint64_t launches = 1);
  /// Returns a variant that the launch fits, and if need be makes one that is kept untried. Each
  /// assumes less than the last, and from the last but one on only what has a bit in `lasting`.
  /// Null if nothing is left to assume.
  Variant *insist(const Facts &facts, std::uint64_t lasting);

  /// Adds the time of a launch that fitted the variant `id`, or none if that is 0, and judges it.
  void add_time(std::uint64_t id, bool general, double seconds_per_group, bool gpu);

private:
  bool has_earned(const Misfits &demand, bool earlier, const Outlook &outlook) const;
  Variant *add(const Facts &assumed);

  std::vector<Variant> variants_;
  std::uint64_t last_id_ = 0;
  Misfits earlier_; ///< In the latest earlier run that had any.
  /// In this run. Its facts are those of the later half of the launches at least, so that a value
  /// which has settled counts as kept.
  Misfits demand_;
  Facts recent_; ///< Since the number of those launches was last a power of two.
  Samples general_;
};

/// The part that one launch plays in the trial of a variant.
enum class Trial : std::uint8_t { None, TimeVariant, TimeGeneral };
/// Takes turns so that a drift in the launches' work favours neither.
Trial next_trial(Variant &variant);

/// The size of groups that suits a GPU better, for a kernel that cannot tell: smaller if compute
/// units would stay idle, and larger if they could not be filled. It divides the global size.
Index3 regroup(Index3 local, const Index3 &groups, std::uint64_t compute_units,
               std::uint64_t lanes);

} // namespace clcl::plan
