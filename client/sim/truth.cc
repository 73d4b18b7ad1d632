#include "client/sim/truth.h"

#include <algorithm>

#include "server/engine/definition/definition.h"

namespace banditd {
namespace {

// If an arm is in a quarter of the requests and its rate varies among them by 70%, its mean has a
// standard error of 1%.
constexpr int kSampledRequests = 20'000;

// Sums of the arms' expected rewards over sampled requests.
class RequestSample {
 public:
  explicit RequestSample(int arms)
      : shared_(arms), alone_(arms), leads_(arms, std::vector<double>(arms)) {}

  void Add(const World::AdRequest& ad_request, const std::vector<double>& rewards) {
    const std::vector<int>& eligible = ad_request.eligible;
    const auto value = [&](int arm) { return ad_request.bid(arm) * rewards[arm]; };
    for (const int arm : eligible) {
      Total& total = eligible.size() > 1 ? shared_[arm] : alone_[arm];
      total.sum += rewards[arm];
      ++total.requests;
      for (const int rival : eligible) leads_[arm][rival] += value(arm) - value(rival);
    }
  }

  std::optional<double> Mean(int arm) const {
    const Total& total = shared_[arm].requests > 0 ? shared_[arm] : alone_[arm];
    if (total.requests == 0) return std::nullopt;
    return total.sum / total.requests;
  }

  bool IsUnbeaten(int arm) const { return std::ranges::min(leads_[arm]) >= 0; }

 private:
  struct Total {
    double sum = 0;
    double requests = 0;
  };

  std::vector<Total> shared_;
  std::vector<Total> alone_;
  std::vector<std::vector<double>> leads_;
};

// Returns the factor from an arm's ExpectedReward() to the mean that a server sees. A reward that
// is late, or whose arm was counted but not shown, is a zero unless it is a score.
double CountedShare(const World& world, const v1::Reward& reward, int arm) {
  if (reward.kind() == v1::Reward::SCORE) return 1;
  return world.delay(arm).Cdf(ToMillis(reward.window())) *
         (reward.confirm_impressions() ? 1 : world.spec(arm).shown());
}

RequestSample SampleRequests(World& world, const v1::Reward& reward) {
  std::vector<double> counted(world.arm_count());
  for (int arm = 0; arm < world.arm_count(); ++arm) counted[arm] = CountedShare(world, reward, arm);
  RequestSample sample(world.arm_count());
  World::AdRequest ad_request;
  std::vector<double> rewards(world.arm_count());
  for (int i = 0; i < (world.varies() ? kSampledRequests : 1); ++i) {
    world.DrawRequest(ad_request);
    for (const int arm : ad_request.eligible)
      rewards[arm] = counted[arm] * world.ExpectedReward(ad_request, arm);
    sample.Add(ad_request, rewards);
  }
  return sample;
}

}  // namespace

void TruthTracker::StartStep(int64_t decisions, Millis remaining) {
  decisions_ += static_cast<double>(decisions);
  base_rate_sum_ += static_cast<double>(decisions) * world_.base_rate();
  arriving_.resize(world_.arm_count());
  for (int arm = 0; arm < world_.arm_count(); ++arm)
    arriving_[arm] = world_.delay(arm).Cdf(std::min(remaining, ToMillis(reward_.window())));
}

void TruthTracker::AddShown(const World::AdRequest& ad_request, int chosen) {
  const auto expected = [&](int arm) {
    // A score's ExpectedReward() leaves out the chance that one is given.
    const double given = world_.spec(arm).has_score() ? ad_request.rates[arm] : 1;
    return arriving_[arm] * given * world_.ExpectedReward(ad_request, arm);
  };
  double total = 0;
  for (const int arm : ad_request.eligible) total += expected(arm);
  gain_ += expected(chosen) - total / static_cast<double>(ad_request.eligible.size());
}

Truth TruthTracker::Finish() const {
  World world = world_;
  world.set_base_rate(base_rate_sum_ / decisions_);
  const RequestSample sample = SampleRequests(world, reward_);
  Truth truth{.gain_over_equal_split = gain_};
  std::vector<int> unbeaten;
  for (int arm = 0; arm < world.arm_count(); ++arm) {
    const std::optional<double> mean = sample.Mean(arm);
    if (!mean) continue;
    truth.mean_rewards[world.name(arm)] = *mean;
    if (sample.IsUnbeaten(arm)) unbeaten.push_back(arm);
  }
  if (unbeaten.size() == 1) truth.best_arm = world.name(unbeaten[0]);
  return truth;
}

}  // namespace banditd
