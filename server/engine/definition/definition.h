#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/name_index.h"
#include "server/base/prefetch.h"
#include "server/base/proto_time.h"
#include "server/engine/definition/campaign.h"
#include "server/engine/definition/records.pb.h"
#include "server/policy/plan.h"

namespace banditd {

Millis RetractForOf(const stored::Definition::PastWindow& past);

// Returns a metric's settings as those of a reward, whose remaining fields are from `reward`.
v1::Reward RuleOf(const v1::Metric& metric, const v1::Reward& reward);

// How long an experiment's plan takes to make: up to some milliseconds, up to some tenths of a
// second, or longer.
enum class PlanSize : uint8_t { kSmall, kMedium, kLarge };
inline constexpr size_t kPlanSizes = 3;
PlanSize PlanSizeOf(const v1::Experiment& experiment);

// What operators have said about an experiment, indexed for serving. Immutable.
class Definition {
 public:
  // What a response says of an arm.
  struct Label {
    std::string name;
    absl::string_view payload;
  };

  struct Metric {
    int number;
    const v1::Metric& settings;
    // The experiment as the models are to see it for this metric, whose rule is its reward.
    v1::Experiment view;
  };

  explicit Definition(stored::Definition record);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;

  const stored::Definition& record() const { return record_; }
  const v1::Experiment& experiment() const { return record_.experiment(); }

  uint64_t uid() const { return uid_; }
  Millis window() const { return window_; }
  v1::Experiment::State state() const { return state_; }
  int64_t stop_after_decisions() const { return stop_after_decisions_; }
  bool confirms_impressions() const { return confirms_impressions_; }
  bool contextual() const { return contextual_; }
  // Whether a caller's next decision is promised to reflect its last reward.
  bool replans_on_each_reward() const { return replans_on_each_reward_; }
  PlanSize plan_size() const { return plan_size_; }

  // Returns the time at which the last window closes, of the decisions made from `first` to `last`.
  Millis WindowsClose(Millis first, Millis last) const;

  // The same for the time after which no reward, metric or retraction of theirs can count.
  Millis FinalTime(Millis first, Millis last) const;

  const Campaign& campaign() const { return campaign_; }
  // This is campaign().has_rules(), kept beside what every decision reads.
  bool has_campaign() const { return has_campaign_; }

  // Whether its decision ids need the section of Terms.
  bool has_terms() const { return has_terms_; }
  Millis retract_for() const { return ToMillis(experiment().reward().retract_for()); }
  double holdout_share() const { return holdout_share_; }
  // The holdout's arm if it is active, and otherwise kNoArm.
  int holdout_arm() const { return holdout_arm_; }

  // The metrics that have not been removed, in the order listed.
  const std::vector<Metric>& metrics() const { return metrics_; }
  const std::vector<int>& metric_numbers() const { return metric_numbers_; }
  // Returns the rule of kReward, or of one of those metrics.
  const v1::Reward& rule(int metric) const;
  // Returns kReward for an empty name, and INVALID_ARGUMENT for one that is not among them.
  absl::StatusOr<int> FindMetric(absl::string_view name) const;

  // Whether a reset has forgotten the arm's decisions of that time. kNoArm asks of all arms at
  // once.
  bool IsReset(int arm, Millis time) const;

  // Arm numbers are below this.
  int arm_count() const { return static_cast<int>(labels_.size()); }
  const v1::Arm& arm(int number) const { return *arms_[number]; }
  const Label& label(int number) const { return labels_[number]; }
  // Whether the arm with this number is one that existed at `time`. A store that is restored from a
  // backup gives the numbers of the arms that it lacks to new ones.
  bool HadArm(int number, Millis time) const;
  // The latest time at which an edit added an arm, or 0.
  Millis last_addition() const { return last_addition_; }

  // The active arms' numbers, ascending.
  const std::vector<int>& active() const { return active_; }
  // Returns an active arm's number, or kNoArm.
  int FindActive(absl::string_view name) const {
    static_assert(kNoArm == NameIndex::kNotFound);
    return active_by_name_.Find(name);
  }
  // Returns the number of an arm in any state. An error names `field`.
  absl::StatusOr<int> FindArm(absl::string_view field, absl::string_view name) const;
  // The first active arm that is listed, or kNoArm.
  int fallback() const { return fallback_; }
  // The most bytes that an arm's name and payload, and the features in an id, add to a
  // response.
  size_t largest_arm_bytes() const { return largest_arm_bytes_; }

  // The most that a decision costs, in units of one arm's draw with bids, which is about 100 ns.
  size_t decision_cost() const { return decision_cost_; }

  void Prefetch() const {
    PrefetchStart(labels_);
    PrefetchStart(active_);
  }

  PolicyInput MakePolicyInput(const Statistics& statistics, Millis now) const {
    return {experiment(),           statistics, active_, arm_count(), now, record_.evidence_round(),
            record_.arms_changed(), absences_,  priors_};
  }

 private:
  void IndexMetrics();

  // What a decision reads is copied out of the record, so that it lies together. With thousands of
  // busy experiments, each pointer that a decision follows misses the cache.
  uint64_t uid_;
  Millis window_;
  Millis last_addition_ = 0;
  // The time of the latest reset of any kind, or -1.
  Millis last_reset_ = -1;
  int64_t stop_after_decisions_;
  size_t largest_arm_bytes_ = 0;
  size_t decision_cost_;
  v1::Experiment::State state_;
  bool confirms_impressions_;
  bool contextual_;
  bool has_terms_;
  bool has_campaign_;
  bool replans_on_each_reward_;
  PlanSize plan_size_;
  std::vector<Label> labels_;
  std::vector<int> active_;
  std::vector<int> metric_numbers_;

  const stored::Definition record_;
  const Campaign campaign_{record_};
  std::vector<const v1::Arm*> arms_;
  NameIndex active_by_name_;
  std::vector<Absence> absences_;
  std::vector<ArmPrior> priors_;
  std::vector<Metric> metrics_;
  double holdout_share_ = 0;
  int holdout_arm_ = kNoArm;
  int fallback_ = kNoArm;
};

using DefinitionPtr = std::shared_ptr<const Definition>;

}  // namespace banditd
