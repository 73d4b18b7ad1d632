#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bandit/v1/allocator.pb.h"
#include "client/sim/context_generator.h"
#include "client/sim/distributions.h"
#include "client/sim/scenario.h"
#include "client/sim/schedule.h"
#include "server/base/random.h"
#include "server/base/time.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// Returns a generator whose stream is determined by the seed, the run and `purpose`, and is
// independent of the other streams.
Random SeededRandom(uint64_t seed, int run, int purpose);

// The simulated environment of one run, as scenario.proto defines it. Arms have the same indexes as
// in an experiment that is created from experiment(). Not thread-safe.
class World {
 public:
  // An ad request, with the true expected rewards of its arms.
  struct AdRequest {
    v1::ChooseArmRequest request;
    // Each arm's probability of a reward or, in a viewing-time world, its median reward.
    std::vector<double> rates;
    // The arms that can be served, ascending. Paused and replaced arms are not among them.
    std::vector<int> eligible;
    // Each arm's bid. Empty in a world without bids.
    std::vector<double> bids;
    // The maximum and the mean of ExpectedValue() over the eligible arms.
    double best = 0;
    double equal_split = 0;
    // The index of the person who made it, in a world with visitors.
    int visitor = 0;

    double bid(int arm) const { return bids.empty() ? 1 : bids[arm]; }
  };

  // Something that a selector reports of a decision, `delay` after it. Its text lasts until the
  // next Advance().
  struct Event {
    // A retraction has none.
    std::optional<double> value;
    Millis delay = 0;
    absl::string_view metric;
    absl::string_view event_id;
  };

  // A user's response to an arm. The reward, if there is one, arrives after `delay`.
  struct UserResponse {
    bool shown = true;
    std::optional<double> reward;
    Millis delay = 0;
    // Whether `further` has a refund of the reward.
    bool refunded = false;
    // Refunds, metrics, and a bot's click and its retraction.
    std::vector<Event> further;

    double earned() const { return refunded ? 0 : reward.value_or(0); }
  };

  // The scenario must outlive the world.
  World(const Scenario& scenario, uint64_t seed, int run);

  // Returns the scenario's experiment, with the arms that are live now and their states.
  v1::Experiment experiment() const;

  // Advances to `progress`, a share of the run's requests, and returns whether arms were replaced,
  // paused or resumed. It applies the changes that are due, and sets
  //   base_rate_ = 1 + amplitude * sin(2 pi * elapsed_ / period).
  bool Advance(double progress);
  // Returns the arms that changes have reset since the last call.
  std::vector<int> TakeResets() { return std::exchange(resets_, {}); }
  // The simulated time since the start.
  Millis elapsed() const { return elapsed_; }
  // Returns the time since the start at which that share of the requests has come.
  Millis ElapsedAt(double progress) const;
  double base_rate() const { return base_rate_; }
  // In a world that swings, it holds until the next Advance().
  void set_base_rate(double base_rate) { base_rate_ = base_rate; }

  // Returns whether requests differ in context, in bids or in eligible arms. If they do not, one
  // request can be reused until the next Advance().
  bool varies() const {
    return varies_eligibility_ || has_bids_ || contexts_.has_value() ||
           scenario_.world().visitors() > 0;
  }
  // Draws the next request. An arm's rate is min(1, its rate in this context * base_rate_). The
  // base rate does not apply to scores, and the cap does not apply to viewing times.
  void DrawRequest(AdRequest& ad_request);

  // Draws a user's response to an arm. There is a reward with probability rates[arm], and its value
  // is 1 or is uniform over the arm's range, times any noise of `revenue_spread`. A viewing time is
  // always given, and is log-normal: rates[arm] * exp(noise * z), with z standard normal.
  UserResponse DrawResponse(const AdRequest& ad_request, int arm, int slot = 0);

  // Keeps a response's visitor string for that person's next request.
  void RememberVisitor(const AdRequest& ad_request, std::string visitor);

  // Returns the factor by which a slot multiplies the chance of a reward.
  double SlotShare(int slot) const {
    return scenario_.world().slots().empty() ? 1 : scenario_.world().slots(slot);
  }

  // The same for an arm's expected value. A score is the same in every slot.
  double ValueShare(int arm, int slot) const {
    return spec(arm).has_score() || scenario_.world().has_viewing_time() ? 1 : SlotShare(slot);
  }

  // What a slot is expected to earn in the best slate of the eligible arms, and from an equal
  // split.
  struct SlotValue {
    double best;
    double equal_split;
  };
  std::vector<SlotValue> ValueSlots(const AdRequest& ad_request,
                                    std::span<const int> eligible) const;

  // Returns the expected reward of an arm that is shown: mean_value * rates[arm]. For a score it is
  // mean_value alone, since a missing score is not counted as zero.
  double ExpectedReward(const AdRequest& ad_request, int arm) const {
    return arms_[arm].mean_value * (arms_[arm].spec.has_score() ? 1 : ad_request.rates[arm]);
  }
  // Returns bid * ExpectedReward(), which is what a policy should maximise.
  double ExpectedValue(const AdRequest& ad_request, int arm) const {
    return ad_request.bid(arm) * ExpectedReward(ad_request, arm);
  }
  // Returns the expected reward ignoring context and the base rate, with `ctr` in place of the
  // rate.
  double BaseExpectedReward(int arm) const;
  // Returns the active arm with the highest BaseExpectedReward().
  int BestArm() const;

  int arm_count() const { return static_cast<int>(arms_.size()); }
  const std::string& name(int arm) const { return arms_[arm].spec.name(); }
  const sim::World::Arm& spec(int arm) const { return arms_[arm].spec; }
  const DelayDistribution& delay(int arm) const { return arms_[arm].delay; }
  // Returns whether the arm is neither paused nor replaced.
  bool IsActive(int arm) const { return arm >= first_live_ && !arms_[arm].paused.value_or(false); }
  // Returns the index of the arm, or kNoArm if there is none of that name.
  int Find(const std::string& name) const;

 private:
  struct Arm {
    sim::World::Arm spec;
    double mean_value = 1;
    DelayDistribution delay;
    int served = 0;
    // Unset until a change pauses or resumes the arm.
    std::optional<bool> paused;
    // These are from the scenario's experiment.
    std::string group;
    std::optional<double> stored_bid;
  };

  void AddArm(sim::World::Arm spec);
  // Each returns whether the experiment's arms need an update.
  bool ApplyChanges(double progress);
  bool ReplaceArms();
  void DrawEligible(AdRequest& ad_request);
  void DrawBids(AdRequest& ad_request);
  std::optional<double> DrawReward(const AdRequest& ad_request, int arm, int slot);
  void DrawFurtherEvents(const Arm& arm, UserResponse& user_response);

  const sim::Scenario& scenario_;
  const Schedule schedule_{scenario_};
  absl::flat_hash_map<int, std::string> visitors_;
  // The arms' rates have their own generator, so that every policy faces the same rates.
  Random rate_random_;
  Random random_;
  std::optional<ContextGenerator> contexts_;
  std::vector<ContextGenerator::ArmRates> arm_rates_;
  std::vector<Arm> arms_;
  absl::flat_hash_map<std::string, int> arm_indexes_;
  // Arms with a lower index have been replaced.
  int first_live_ = 0;
  int replacements_ = 0;
  int changes_made_ = 0;
  std::vector<int> resets_;
  bool varies_eligibility_ = false;
  bool has_bids_ = false;
  bool has_stored_bids_ = false;
  double progress_ = 0;
  Millis elapsed_ = 0;
  double base_rate_ = 1;
};

}  // namespace banditd
