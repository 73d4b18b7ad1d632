#include "server/policy/thompson.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "absl/hash/hash.h"
#include "server/policy/alias_table.h"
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
        plain_(situation.active.size()),
        accounts_(std::move(accounts)),
        min_share_(situation.experiment.policy().thompson().min_share()) {
    if (situation.active.empty()) return;
    const Query all{.arms = situation.active};
    Integrate(all, plain_);
    plain_table_ = AliasTable(plain_);
    plain_leader_ = Leader(all);
  }

  void Weigh(const Query& query, std::span<double> probabilities) const override {
    if (query.plain) {
      std::ranges::copy(plain_, probabilities.begin());
    } else if (query.bids.empty() && query.arms.back() < 64) {
      std::ranges::copy(Recall(query), probabilities.begin());
    } else {
      Integrate(query, probabilities);
    }
  }

  Choice Draw(const Query& query, Random& random, std::string& note) const override {
    if (!query.plain) return Plan::Draw(query, random, note);
    const size_t i = plain_table_.Draw(random);
    return {query.arms[i], query.arms[i] == plain_leader_, plain_[i]};
  }

  void Prefetch() const override {
    plain_table_.Prefetch();
    PrefetchStart(plain_);
  }

 private:
  // Among few arms the same eligible sets come again and again, so each thread keeps its latest.
  const std::vector<double>& Recall(const Query& query) const {
    struct Memory {
      // The plan, and a bit for each arm.
      std::pair<uint64_t, uint64_t> key;
      std::vector<double> probabilities;
    };
    thread_local std::vector<Memory> memories(2048);
    std::pair<uint64_t, uint64_t> key{serial_, 0};
    for (const int arm : query.arms) key.second |= uint64_t{1} << arm;
    Memory& memory = memories[absl::HashOf(key) % memories.size()];
    if (std::exchange(memory.key, key) != key) {
      memory.probabilities.resize(query.arms.size());
      Integrate(query, memory.probabilities);
    }
    return memory.probabilities;
  }

  void Integrate(const Query& query, std::span<double> probabilities) const {
    std::ranges::fill(probabilities, 0);
    for (const Account& account : accounts_) {
      account.beliefs.AddProbabilityBest(query, account.probability, probabilities);
    }
    RaiseToLeastShare(min_share_, probabilities);
  }

  AliasTable plain_table_;
  int plain_leader_ = kNoArm;
  std::vector<double> plain_;
  const std::vector<Account> accounts_;
  const double min_share_;
  const uint64_t serial_ = [] {
    static std::atomic<uint64_t> made = 0;
    return ++made;
  }();
};

}  // namespace

void RaiseToLeastShare(double least, std::span<double> probabilities) {
  if (least == 0) return;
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
