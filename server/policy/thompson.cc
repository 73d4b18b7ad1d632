#include "server/policy/thompson.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/policy/beliefs.h"
#include "server/policy/changes.h"

namespace banditd {
namespace {

// Thompson sampling explores more than pays within any finite run. Sharpening more than this gains
// a little on average, and makes the worst runs much worse.
constexpr double kSharpness = 2.3;

// One account of the past, and how likely it is.
struct Account {
  Beliefs beliefs;
  double probability;
};

class ThompsonPlan final : public Plan {
 public:
  ThompsonPlan(const Situation& situation, std::vector<double> means, std::vector<Account> accounts)
      : Plan(std::move(means)),
        accounts_(std::move(accounts)),
        min_share_(situation.experiment.policy().thompson().min_share()),
        plain_(situation.active.size()),
        cumulative_(plain_.size()) {
    if (situation.active.empty()) return;
    const Query all{.arms = situation.active};
    Integrate(all, plain_);
    std::partial_sum(plain_.begin(), plain_.end(), cumulative_.begin());
    plain_leader_ = Leader(all);
  }

  void Weigh(const Query& query, std::span<double> probabilities) const override {
    if (query.plain) {
      std::ranges::copy(plain_, probabilities.begin());
    } else {
      Integrate(query, probabilities);
    }
  }

  Choice Draw(const Query& query, Random& random, std::string& note) const override {
    if (!query.plain) return Plan::Draw(query, random, note);
    const auto place = std::upper_bound(cumulative_.begin(), cumulative_.end() - 1,
                                        Uniform(random) * cumulative_.back());
    const size_t i = place - cumulative_.begin();
    return {query.arms[i], plain_[i], query.arms[i] == plain_leader_};
  }

 private:
  void Integrate(const Query& query, std::span<double> probabilities) const {
    std::ranges::fill(probabilities, 0);
    for (const Account& account : accounts_) {
      account.beliefs.AddProbabilityBest(query, account.probability, probabilities);
    }
    RaiseToLeastShare(min_share_, probabilities);
  }

  const std::vector<Account> accounts_;
  const double min_share_;
  std::vector<double> plain_;
  std::vector<double> cumulative_;
  int plain_leader_ = kNoArm;
};

}  // namespace

void RaiseToLeastShare(double least, std::span<double> probabilities) {
  double above = 0;
  for (double& probability : probabilities) {
    above += probability = std::max(0.0, probability - least);
  }
  const double spare = 1 - least * static_cast<double>(probabilities.size());
  for (double& probability : probabilities) {
    probability = least + (above > 0 ? spare * probability / above : 0);
  }
}

std::unique_ptr<Plan> PlanThompson(const Situation& situation) {
  Observations observations = Observations::From(situation);
  std::vector<Change> suspicions;
  const RateModel model =
      FitAcrossChanges(observations, situation.active, Stance::kTrusting, suspicions);
  std::vector<double> means(situation.arms);
  for (int arm = 0; arm < situation.arms; ++arm) means[arm] = observations.Reward(model.rates[arm]);

  std::vector<Account> accounts{{Beliefs(observations, model, kSharpness), 1}};
  if (!suspicions.empty()) {
    const Change& likeliest = suspicions.front();
    observations.Split(likeliest.arm, likeliest.period);
    const RateModel changed = RateModel::Fit(observations, situation.active, Stance::kTrusting);
    accounts.front().probability -= likeliest.probability;
    accounts.push_back({Beliefs(observations, changed, kSharpness), likeliest.probability});
  }
  return std::make_unique<ThompsonPlan>(situation, std::move(means), std::move(accounts));
}

}  // namespace banditd
