#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bandit/v1/experiment.pb.h"
#include "server/base/random.h"
#include "server/base/time.h"
#include "server/base/v1.h"
#include "server/policy/statistics/statistics.h"
#include "server/policy/statistics/sums.h"

namespace banditd {

// An arm was paused at `from`, and made active again at `until`, if ever.
struct Absence {
  int arm;
  Millis from;
  Millis until;
};

// What another system saw of an arm.
struct ArmPrior {
  int arm;
  double selections;
  double mean;
};

// A policy is a pure function from this input to a Plan.
struct PolicyInput {
  const v1::Experiment& experiment;
  const Statistics& statistics;
  // The numbers of the arms that may be served, in ascending order. It may be empty.
  std::span<const int> active;
  // Every arm number, active or not, is less than this.
  int arms;
  Millis now;
  // The evidence rule ignores sums that were gathered in any other round.
  int64_t evidence_round = 0;
  // Whether the set of active arms has ever changed.
  bool arms_changed = false;
  std::span<const Absence> absences;
  // In order of arm number.
  std::span<const ArmPrior> priors;
  // Each arm's typical bid, by arm number. It is empty if there have been no bids.
  std::span<const double> bids;

  PolicyInput With(const Statistics& other) const {
    return {experiment,     other,        active,   arms,   now,
            evidence_round, arms_changed, absences, priors, bids};
  }
};

// The distribution that a plan last worked out for one of a request's slots.
struct SlotDistribution {
  std::vector<int> arms;
  std::vector<double> probabilities;
};

// One request, as a plan sees it. The caller owns the memory behind the spans.
struct Query {
  // The numbers of the eligible arms, in ascending order. It is never empty.
  std::span<const int> arms;
  // This holds a bid for each eligible arm, or is empty if every bid is 1.
  std::span<const double> bids;
  // Whether every active arm is eligible and there are no bids, for which plans have a fast path.
  bool plain = false;
  // The number of decisions before this one.
  int64_t n = 0;
  // This is empty unless the experiment has features.
  Context context;
  // Unless it is empty, this holds a mean for each eligible arm, which replaces the plan's own.
  std::span<const double> means;
  // Unless it is empty, this holds an amount to add to each arm's value, which is its mean times
  // its bid. It is how a budget prices its arms.
  std::span<const double> offsets;
  // Whether the bids follow from the arms alone, for as long as the plan lasts.
  bool has_fixed_bids = false;
  // Whether every active arm is eligible.
  bool has_all_active = false;
  // For a request with slots, whose queries only lose arms from one slot to the next. It has no
  // arms at first, and a plan may keep its work there.
  SlotDistribution* earlier_slot = nullptr;

  // Whether the arms' chances may depend on the request, by more than its context. Fixed bids are
  // the same for every request, so they alone leave the arms' raw rates comparable.
  bool IsTargeted() const { return !plain && !(has_all_active && has_fixed_bids); }

  double Bid(size_t i) const { return bids.empty() ? 1 : bids[i]; }
  double Offset(size_t i) const { return offsets.empty() ? 0 : offsets[i]; }

  // Returns whether the fields meet the conditions above. Plans assert it.
  bool IsValid() const;
};

// The result of a draw, with the probability (propensity) that the arm had in it.
struct Choice {
  int arm = kNoArm;
  // Whether the arm has the highest estimated mean times bid.
  bool is_leader = false;
  double probability = 0;
};

// An arm's probability in one draw, as a whole number that a decision id can carry exactly. The
// probability is the weight over the sum of all the draw's weights.
struct [[gnu::packed]] ArmWeight {
  uint16_t arm;
  uint8_t weight;

  bool operator==(const ArmWeight&) const = default;
};
using ArmWeights = std::vector<ArmWeight>;

// Where a draw records what its reward will need to know of it. These travel in the decision id.
struct DrawRecord {
  // The exact distribution, under the evidence rule.
  ArmWeights& weights;
  // Beside `weights` where impressions are confirmed, each arm's chance of being shown over that of
  // the drawn arm.
  std::vector<uint16_t>& shown_ratios;
  // Trial::rivals, if the query is targeted.
  ArmShares& rivals;
};

// A plan maps a request to the exact distribution from which its arm is drawn. It is immutable, so
// any thread may call it.
class Plan {
 public:
  virtual ~Plan() = default;

  // Fills in the probability of each of the query's arms.
  virtual void FillProbabilities(const Query& query, std::span<double> probabilities) const = 0;

  // Draws from the distribution that FillProbabilities() gives.
  virtual Choice Draw(const Query& query, Random& random, const DrawRecord& record) const = 0;

  // Fills in the estimated value of each of the query's arms, or kNoMean.
  virtual void FillValues(const Query& query, std::span<double> values) const;

  // Returns the eligible arm with the highest value. A tie goes to the first.
  int Leader(const Query& query) const;

  // Starts to load what Draw() reads for a plain query.
  virtual void Prefetch() const {}

  // Returns the arm that the stopping rule has shown to be within its tolerance of the best, or
  // kNoArm.
  virtual int ProvenWinner() const { return kNoArm; }

  // This marks an arm with no estimate. It is below any real value, so the arm ranks last.
  static constexpr double kNoMean = -1e300;

 protected:
  // `means` is indexed by arm number, and holds kNoMean for an arm with no estimate. It may be
  // empty if every query brings its own means.
  explicit Plan(std::vector<double> means) : means_(std::move(means)) {}

  // Returns the value of the query's i-th arm.
  double Value(const Query& query, size_t i) const {
    const double mean = means_.empty() ? 0 : means_[query.arms[i]];
    if (mean == kNoMean) return kNoMean;
    return (query.means.empty() ? mean : query.means[i]) * query.Bid(i) + query.Offset(i);
  }

 private:
  std::vector<double> means_;
};

// Returns i with probability weights[i] / total, where `total` is the sum of the weights.
size_t DrawIndex(std::span<const double> weights, double total, Random& random);

// Sets `rivals` to an unbiased sample of the probabilities, weights[i] / total, of all the arms but
// arms[drawn]. It is exact for a few arms, and otherwise a systematic sample of bounded size.
void SampleRivals(std::span<const int> arms, std::span<const double> weights, double total,
                  size_t drawn, Random& random, ArmShares& rivals);

// Peers serve only the report, so few are kept. The number is a judgement.
inline constexpr size_t kMaxOtherPeers = 3;

// Sets `peers` to the drawn arm and an unbiased sample of the rest of `arms`, under an equal split.
void SamplePeers(std::span<const int> arms, int drawn, Random& random, ArmShares& peers);

}  // namespace banditd
