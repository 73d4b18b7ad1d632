#include "server/policy/plans/epsilon_greedy.h"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "server/base/prefetch.h"
#include "server/policy/models/arm_priors.h"
#include "server/policy/models/rate_model.h"
#include "server/policy/plans/schedule.h"
#include "server/policy/statistics/invariants.h"

namespace banditd {
namespace {

// Returns sum / CountValues() with `pending` selections left out, or nothing if that count is 0.
std::optional<double> MeanReward(v1::Reward::Kind kind, const Sums& sums, double pending) {
  const double count = CountValues(kind, sums, static_cast<double>(sums.selections) - pending);
  if (count <= 0) return std::nullopt;
  return sums.sum / count;
}

// The means are corrected for delay only when at least this many rewards are expected to be
// pending. It is a judgement that keeps the textbook policy where the correction could hardly
// matter.
constexpr double kMinPendingRewards = 2;

class EpsilonGreedyPlan final : public Plan {
 public:
  explicit EpsilonGreedyPlan(const PolicyInput& input)
      : Plan(Means(input)),
        policy_(input.experiment.policy().epsilon_greedy()),
        active_arms_(static_cast<int>(input.active.size())),
        constant_(policy_.has_constant() ? std::optional(policy_.constant().epsilon())
                                         : std::nullopt),
        plain_leaders_(FindLeaders({.arms = input.active})) {}

  void FillProbabilities(const Query& query, std::span<double> probabilities) const override {
    assert(query.IsValid() && probabilities.size() == query.arms.size());
    Fill(query, FindLeaders(query), probabilities);
    assert(SumsTo(probabilities, 1));
  }

  Choice Draw(const Query& query, Random& random, const DrawRecord& record) const override {
    assert(query.IsValid());
    assert(!query.plain || std::cmp_equal(query.arms.size(), active_arms_));
    if (query.plain && query.means.empty()) return DrawGiven(query, plain_leaders_, random);
    const Leaders leaders = FindLeaders(query);
    const Choice choice = DrawGiven(query, leaders, random);
    if (!query.IsTargeted()) return choice;
    absl::FixedArray<double, 128> probabilities(query.arms.size());
    Fill(query, leaders, probabilities);
    SampleRivals(query.arms, probabilities, 1,
                 std::ranges::lower_bound(query.arms, choice.arm) - query.arms.begin(), random,
                 record.rivals);
    return choice;
  }

  void Prefetch() const override {
    PrefetchBytes(this, sizeof *this);
    if (!constant_) PrefetchBytes(&policy_, sizeof policy_);
  }

 private:
  struct Leaders {
    double value = kNoMean;
    // These are ascending indices into the query's arms.
    absl::InlinedVector<size_t, 4> indices;
  };

  static std::vector<double> Means(const PolicyInput& input) {
    const Statistics& statistics = input.statistics;
    const v1::Reward::Kind kind = input.experiment.reward().kind();
    const DelayModel delays(input);
    const std::vector<double> pending = delays.PendingSelections();
    const Sums total = statistics.learned.Total();
    const bool correct_for_delay =
        std::reduce(pending.begin(), pending.end()) * static_cast<double>(total.rewards) >=
        kMinPendingRewards * static_cast<double>(total.selections);

    std::vector<double> means(input.arms, kNoMean);
    for (const auto& [arm, sums] : statistics.learned) {
      means[arm] = MeanReward(kind, sums, correct_for_delay ? pending[arm] : 0).value_or(kNoMean);
    }
    if (statistics.has_targeted() || input.arms_changed) CorrectForTraffic(input, delays, means);
    if (!input.priors.empty()) BlendInPriors(input, pending, means);
    return means;
  }

  // A discounted prior counts as so many earlier selections.
  static void BlendInPriors(const PolicyInput& input, std::span<const double> pending,
                            std::vector<double>& means) {
    for (const auto& [arm, selections, mean] : DiscountPriors(input, RewardScale::Of(input))) {
      const Sums& sums = input.statistics.learned.Get(arm);
      const double own = CountValues(input.experiment.reward().kind(), sums,
                                     static_cast<double>(sums.selections) - pending[arm]);
      means[arm] = means[arm] == kNoMean
                       ? mean
                       : std::lerp(means[arm], mean, selections / (selections + own));
    }
  }

  // Where arms had different traffic, replaces their means with the rate model's, without its
  // prior. If that model finds nothing to correct, the means stay exactly as they are.
  static void CorrectForTraffic(const PolicyInput& input, const DelayModel& delays,
                                std::vector<double>& means) {
    const Observations observations = Observations::From(input, delays);
    const RateModel model = RateModel::Fit(observations, {.shrink = false});
    const bool mixes_traffic = input.statistics.has_targeted() &&
                               std::ranges::any_of(observations.cells, [](const auto& cell) {
                                 return cell.clicks != cell.targeted_clicks;
                               });
    if (model.covariance.rows.empty() && !mixes_traffic) return;
    for (int arm = 0; arm < input.arms; ++arm) {
      if (means[arm] != kNoMean && means[arm] != 0)
        means[arm] = observations.scale.Reward(model.rates[arm]);
    }
  }

  double Epsilon(const Query& query) const {
    return constant_ ? *constant_ : EpsilonAt(policy_, active_arms_, query.n);
  }

  Leaders FindLeaders(const Query& query) const {
    Leaders leaders;
    for (size_t i = 0; i < query.arms.size(); ++i) {
      const double value = Value(query, i);
      if (value > leaders.value) {
        leaders.value = value;
        leaders.indices.clear();
      }
      if (value == leaders.value) leaders.indices.push_back(i);
    }
    return leaders;
  }

  Choice MakeChoice(const Query& query, const Leaders& leaders, double epsilon, size_t i) const {
    const bool is_leader = std::ranges::binary_search(leaders.indices, i);
    const double greedy =
        is_leader ? (1 - epsilon) / static_cast<double>(leaders.indices.size()) : 0;
    return {query.arms[i], is_leader, epsilon / static_cast<double>(query.arms.size()) + greedy};
  }

  void Fill(const Query& query, const Leaders& leaders, std::span<double> probabilities) const {
    const double epsilon = Epsilon(query);
    std::ranges::fill(probabilities, epsilon / static_cast<double>(query.arms.size()));
    for (const size_t i : leaders.indices)
      probabilities[i] = MakeChoice(query, leaders, epsilon, i).probability;
  }

  Choice DrawGiven(const Query& query, const Leaders& leaders, Random& random) const {
    const double epsilon = Epsilon(query);
    if (Uniform(random) < epsilon)
      return MakeChoice(query, leaders, epsilon, UniformIndex(random, query.arms.size()));
    const size_t ties = leaders.indices.size();
    return MakeChoice(query, leaders, epsilon,
                      leaders.indices[ties > 1 ? UniformIndex(random, ties) : 0]);
  }

  const v1::EpsilonGreedy& policy_;
  const int active_arms_;
  // This copy of a constant epsilon saves each decision two cache misses in `policy_`.
  const std::optional<double> constant_;
  const Leaders plain_leaders_;
};

}  // namespace

std::unique_ptr<Plan> PlanEpsilonGreedy(const PolicyInput& input) {
  return std::make_unique<EpsilonGreedyPlan>(input);
}

}  // namespace banditd
