#include "server/policy/plans/evidence.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <optional>

#include "server/policy/models/pending_rewards.h"

namespace banditd {
namespace {

// The rule averages its wealth over these alternatives, each a factor above the null hypothesis's
// rate ratio. The grid is a judgement: a wider one suits more effects, but dilutes the best bet.
// tests/bench/evidence_bench.cc measures the result. Stored bets depend on these values.
constexpr std::array<double, 6> kLifts{1.05, 1.1, 1.2, 1.35, 1.6, 2};
static_assert(kLifts.size() == Bets().log_wealth.size());

// Probabilities are rounded to whole weights of this total. It is below 256 so that a weight
// fits the byte in ArmWeight, and it divides evenly among 2 to 6 arms.
constexpr double kWeightTotal = 240;

// An arm cannot be beaten while its pending clicks exceed this fraction of those that it has. It is
// a judgement: a higher limit stops sooner, but relies more on the extrapolated tail of the delays.
constexpr double kMaxPendingRatio = 0.5;

// The arms that the leader has yet to beat share kMaxChallengerShare - kChallengerDiscount /
// challengers of the traffic, from 45% for one towards 70% for many. One challenger is tested
// fastest near an even split, and many need more than half between them. The values are judgements
// that trade regret during the test against its length.
constexpr double kMaxChallengerShare = 0.7;
constexpr double kChallengerDiscount = 0.25;

// An id carries a ratio of chances of being shown as its logarithm, in steps of 1 / kRatioSteps
// from kUnitRatio. The steps are far finer than any estimate, and the range is e^-16 to e^16.
constexpr double kRatioSteps = 2048;
constexpr double kUnitRatio = 32768;

// Returns the chance that `other` is shown over the chance that `arm` is, in the form of an id. One
// impression is added to each side, so the ratio starts at 1.
uint16_t EncodeShownRatio(const EvidenceSums& sums, int arm, int other) {
  const double ratio =
      (sums.shown.Get({other, arm}).exposure + 1) / (sums.shown.Get({arm, other}).exposure + 1);
  return static_cast<uint16_t>(
      std::clamp(std::round(kUnitRatio + kRatioSteps * std::log(ratio)), 0.0, double{UINT16_MAX}));
}

// Calls `use(other, own_weight, other_weight, shown_ratio)` for each arm of the draw but its own.
template <typename Use>
void ForEachOther(const EvidenceDraw& draw, Use use) {
  double own = 0;
  for (const ArmWeight entry : draw.weights) own += entry.arm == draw.arm ? entry.weight : 0;
  for (size_t i = 0; own > 0 && i < draw.weights.size(); ++i) {
    const ArmWeight entry = draw.weights[i];
    if (entry.arm == draw.arm) continue;
    use(int{entry.arm}, own, entry.weight,
        i < draw.shown_ratios.size() ? std::exp((draw.shown_ratios[i] - kUnitRatio) / kRatioSteps)
                                     : 1);
  }
}

// Returns the clicks that `arm` owes to impressions beyond those that its bets on `rival` assumed.
double UnearnedClicks(const Statistics& statistics, int arm, int rival) {
  const auto& shown = statistics.evidence.shown;
  const double excess = shown.Get({arm, rival}).surprise - shown.Get({rival, arm}).surprise;
  const Sums& sums = statistics.learned.Get(arm);
  return excess > 0 ? excess * sums.sum / CountValues(v1::Reward::CLICK, sums) : 0;
}

// Returns whether `arm` beats `rival` even if the rival gets `pending_clicks` more. A click on the
// rival divides the wealth by at most the lift, so the test is
//   mean over lifts of exp(log_wealth) / lift^pending_clicks >= (arms - 1) / (1 - confidence)
// Leaving out the bets that have not gained only makes it more conservative.
bool Beats(const PolicyInput& input, int arm, int rival, double pending_clicks) {
  if (input.statistics.evidence.round != input.evidence_round) return false;
  // This is a Bonferroni correction: a wrong winner must beat the best arm, and any of the other
  // arms might be that wrong winner.
  const double threshold =
      (input.arms - 1) / (1 - input.experiment.stopping().evidence().confidence());
  const Bets& bets = input.statistics.evidence.bets.Get({arm, rival});
  double wealth = 0;
  for (size_t i = 0; i < kLifts.size(); ++i) {
    if (bets.log_wealth[i] > 0)
      wealth += std::exp(bets.log_wealth[i] - pending_clicks * std::log(kLifts[i]));
  }
  return wealth >= threshold * kLifts.size();
}

// Returns, in ascending order, the pairs (arm, rival) in which the rival is beaten despite its
// pending clicks. Those are the greater of the estimates from its own delays and from all arms'.
std::vector<std::pair<int, int>> FindBeaten(const PolicyInput& input) {
  const Statistics& statistics = input.statistics;
  std::vector<std::pair<int, int>> beaten;
  const Delays all_delays = statistics.delays.Total();
  for (const int rival : input.active) {
    std::optional<double> pending_ratio;
    for (const int arm : input.active) {
      if (!Beats(input, arm, rival, 0)) continue;
      if (!pending_ratio) {
        pending_ratio =
            std::max(PendingRewardRatio(statistics.history, all_delays, kNoArm, rival, input.now),
                     PendingRewardRatio(statistics.history, statistics.delays.Get(rival), rival,
                                        rival, input.now));
      }
      if (*pending_ratio <= kMaxPendingRatio &&
          Beats(input, arm, rival,
                *pending_ratio * (statistics.learned.Get(rival).sum + 1) +
                    UnearnedClicks(statistics, arm, rival))) {
        beaten.emplace_back(arm, rival);
      }
    }
  }
  std::ranges::sort(beaten);
  return beaten;
}

// Replaces shares with whole weights, each at least 1 and at least `min_share` of the total, which
// it returns. Every arm gets the least weight, and the rest is dealt out by cumulative rounding.
double RoundToWeights(double min_share, std::span<double> shares) {
  const auto arms = static_cast<double>(shares.size());
  const double least = std::max(1.0, std::ceil(min_share * kWeightTotal));
  // Where the least weights alone pass the total, all are equal, which meets any valid `min_share`.
  const double spare = std::max(0.0, kWeightTotal - least * arms);
  double excess = 0;
  for (double& share : shares) excess += share = std::max(0.0, share * kWeightTotal - least);
  double owed = 0;
  for (double& share : shares) {
    owed += excess > 0 ? spare * share / excess : 0;
    const double extra = std::max(0.0, std::round(owed));
    owed -= extra;
    share = least + extra;
  }
  return std::reduce(shares.begin(), shares.end());
}

class EvidencePlan final : public Plan {
 public:
  EvidencePlan(const PolicyInput& input, std::unique_ptr<Plan> policy)
      : Plan(*policy),
        policy_(std::move(policy)),
        beaten_(FindBeaten(input)),
        min_share_(input.experiment.policy().thompson().min_share()) {
    if (input.experiment.reward().confirm_impressions()) {
      for (const int arm : input.active) {
        for (const int other : input.active)
          shown_ratios_[{arm, other}] = EncodeShownRatio(input.statistics.evidence, arm, other);
      }
    }
    if (input.active.empty()) return;
    plain_ = Allocate({input.active, {}, true, input.statistics.running_decisions});
    for (const int arm : input.active) {
      const auto wins = std::ranges::count(beaten_, arm, &std::pair<int, int>::first);
      if (wins > 0 && wins + 1 == std::ssize(input.active) && winner_ == kNoArm) winner_ = arm;
    }
  }

  int ProvenWinner() const override { return winner_; }

  void FillProbabilities(const Query& query, std::span<double> probabilities) const override {
    const Allocation allocation = query.plain ? plain_ : Allocate(query);
    for (size_t i = 0; i < probabilities.size(); ++i) {
      probabilities[i] = allocation.weights[i] / allocation.total;
    }
  }

  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override {
    return query.plain ? DrawGiven(query, plain_, random, record)
                       : DrawGiven(query, Allocate(query), random, record);
  }

 private:
  struct Allocation {
    std::array<double, kMaxEvidenceArms> weights{};
    double total = 0;
    int leader = kNoArm;
    std::array<ArmWeight, kMaxEvidenceArms> for_id{};
  };

  Allocation Allocate(const Query& query) const {
    assert(query.IsValid() && query.arms.size() <= kMaxEvidenceArms);
    Allocation allocation{.leader = Leader(query)};
    const auto challenges = [&](int arm) {
      return arm != allocation.leader &&
             !std::ranges::binary_search(beaten_, std::pair(allocation.leader, arm));
    };
    const auto challengers = static_cast<double>(std::ranges::count_if(query.arms, challenges));
    const double challenger_share =
        challengers > 0 ? kMaxChallengerShare - kChallengerDiscount / challengers : 0;

    const std::span shares = std::span(allocation.weights).first(query.arms.size());
    policy_->FillProbabilities(query, shares);
    for (size_t i = 0; i < shares.size(); ++i) {
      shares[i] = (1 - challenger_share) * shares[i] +
                  (challenges(query.arms[i]) ? challenger_share / challengers : 0);
    }
    allocation.total = RoundToWeights(min_share_, shares);
    for (size_t i = 0; i < shares.size(); ++i)
      allocation.for_id[i] = {static_cast<uint16_t>(query.arms[i]),
                              static_cast<uint8_t>(shares[i])};
    return allocation;
  }

  Choice DrawGiven(const Query& query, const Allocation& allocation, Random& random,
                   const DrawRecord& record) const {
    record.weights.assign(allocation.for_id.data(), allocation.for_id.data() + query.arms.size());
    const size_t i =
        DrawIndex(std::span(allocation.weights).first(query.arms.size()), allocation.total, random);
    if (query.IsTargeted())
      SampleRivals(query.arms, allocation.weights, allocation.total, i, random, record.rivals);
    if (!shown_ratios_.empty()) {
      for (const int other : query.arms)
        record.shown_ratios.push_back(shown_ratios_.Get({query.arms[i], other}));
    }
    return {query.arms[i], query.arms[i] == allocation.leader,
            allocation.weights[i] / allocation.total};
  }

  const std::unique_ptr<Plan> policy_;
  const std::vector<std::pair<int, int>> beaten_;
  const double min_share_;
  // The key is (drawn arm, other arm). It is empty unless impressions are confirmed.
  SumMap<std::pair<int, int>, uint16_t> shown_ratios_;
  Allocation plain_;
  int winner_ = kNoArm;
};

}  // namespace

std::unique_ptr<Plan> PlanForEvidence(const PolicyInput& input, std::unique_ptr<Plan> policy) {
  return std::make_unique<EvidencePlan>(input, std::move(policy));
}

void CountShown(const EvidenceDraw& draw, EvidenceSums& sums) {
  double total = 0;
  for (const ArmWeight entry : draw.weights) total += entry.weight;
  ForEachOther(draw, [&](int other, double own, double weight, double shown_ratio) {
    sums.shown[{draw.arm, other}] +=
        {weight / total, weight * shown_ratio / (own + weight * shown_ratio)};
  });
}

void CountEvidence(const v1::Stopping::Evidence& rule, const EvidenceDraw& draw, EvidenceSums& sums,
                   int sign) {
  const double boundary = 1 - rule.tolerance();
  ForEachOther(draw, [&](int other, double own, double drawn_weight, double shown_ratio) {
    const double weight = drawn_weight * shown_ratio;
    Bets won;
    Bets lost;
    for (size_t i = 0; i < kLifts.size(); ++i) {
      const double lifted = boundary * kLifts[i];
      won.log_wealth[i] =
          sign * std::log(kLifts[i] * (own * boundary + weight) / (own * lifted + weight));
      lost.log_wealth[i] = sign * std::log((weight * boundary + own) / (weight * lifted + own));
    }
    sums.bets[{draw.arm, other}] += won;
    sums.bets[{other, draw.arm}] += lost;
  });
}

}  // namespace banditd
