#include "server/policy/models/comebacks.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/fixed_array.h"

namespace banditd {

namespace {

// The prior expects kHazard comebacks in an experiment each time that its clicks grow by a factor
// of e, counted from kHazardOnset clicks. The share of traffic that this costs falls with the root
// of the clicks. Both were chosen on the worlds of tests/bench/regret_bench.cc.
constexpr double kHazard = 0.005;
constexpr double kHazardOnset = 1000;
// Pages and audiences change over days, so it expects this many more on each day after the first.
// Where clicks are few that is limited for each click, which keeps the cost to a few percent of the
// traffic.
constexpr double kDailyHazard = 0.008;
constexpr double kMaxHazardPerClick = 3e-5;
// An arm that has changed once, as when its tracking broke, is this many times as likely to again.
constexpr double kChangedFactor = 6;
// Comebacks take at most this share of a request, which leaves the leader enough to compare them
// with.
constexpr double kMaxShare = 0.5;
// These only keep the odds finite.
constexpr float kMaxLogRatio = 20;
constexpr float kMinStanding = 1e-12F;

}  // namespace

Comebacks::Comebacks(const Observations& observations, const RateModel& model,
                     std::span<const int> active, const TypicalBids& bids)
    : arms_(observations.arms()) {
  if (active.size() < 2) return;
  const std::vector<double>& rates = model.rates;
  const double best = rates[std::ranges::max(active, {}, [&](int arm) { return rates[arm]; })];
  for (const int arm : active)
    arms_[arm] = {0, static_cast<float>(rates[arm]), static_cast<float>(best)};
  for (const auto& [arm, rate_to_beat, probability] :
       FindLowBidders(observations, model, active, bids)) {
    arms_[arm].probability = static_cast<float>(probability);
    arms_[arm].rate_to_beat = static_cast<float>(std::max(rate_to_beat, best));
  }
}

// With `clicks` and `expected` an arm's residual in a period, and `jump` the new rate over the old,
//   odds = (odds + hazard) * jump^clicks * exp(-(jump - 1) * expected)
Comebacks::Comebacks(const Observations& observations, const ChangePointFit& fit,
                     std::span<const int> active, const TypicalBids& bids)
    : Comebacks(observations, fit.model, active, bids) {
  if (active.size() < 2) return;
  const auto size = std::ssize(active);
  Eigen::ArrayXf standing(size);
  Eigen::ArrayXf proneness(size);
  for (int i = 0; i < size; ++i) {
    const Arm& arm = arms_[active[i]];
    standing[i] = std::max(arm.rate / arm.rate_to_beat, kMinStanding);
    proneness[i] =
        static_cast<float>(observations.SeriesOf(active[i], 0) == active[i] ? 1 : kChangedFactor);
  }
  const Eigen::ArrayXXf jumps =
      standing.inverse().matrix() * Eigen::Map<const Eigen::RowVector2f>(kSurpriseLifts.data());
  const Eigen::ArrayXXf log_jumps = jumps.log();

  Eigen::ArrayXXf odds = Eigen::ArrayXXf::Zero(size, kSurpriseLifts.size());
  Eigen::ArrayXXf ratios = odds;
  Eigen::ArrayXf clicks(size);
  Eigen::ArrayXf expected(size);
  // An arm cannot come back before it has been seen.
  Eigen::ArrayXf seen = Eigen::ArrayXf::Zero(size);
  double total_clicks = kHazardOnset;
  Millis last_age = kDay;
  for (size_t p = 0; p < observations.periods(); ++p) {
    double period_clicks = 0;
    for (const auto& cell : observations.Period(p)) period_clicks += std::max(cell.clicks, 0.0);
    const Millis age = std::max(observations.ends[p].age, kDay);
    const double days = static_cast<double>(age - std::exchange(last_age, age)) / kDay;
    const double expected_comebacks =
        kHazard * std::log1p(period_clicks / total_clicks) +
        std::min(kDailyHazard * days, kMaxHazardPerClick * period_clicks);
    const auto hazard = static_cast<float>(expected_comebacks / static_cast<double>(size - 1) /
                                           kSurpriseLifts.size());
    total_clicks += period_clicks;
    for (int i = 0; i < size; ++i) {
      const auto [score, information] = fit.residuals.at(p, active[i]);
      clicks[i] = score + information;
      expected[i] = information;
      if (information > 0) seen[i] = proneness[i];
    }
    // A jump within the period has seen half of it, on average.
    ratios = ((log_jumps.colwise() * clicks - (jumps - 1).colwise() * expected) / 2)
                 .min(kMaxLogRatio / 2)
                 .max(-kMaxLogRatio / 2)
                 .exp();
    odds = (((odds * ratios).colwise() + hazard * seen) * ratios).min(std::exp(kMaxLogRatio));
  }
  for (int i = 0; i < size; ++i) {
    const float total = odds.row(i).sum();
    float& probability = arms_[active[i]].probability;
    probability += (1 - probability) * total / (1 + total);
  }
}

void Comebacks::Mix(const Query& query, int leader, std::span<double> probabilities) const {
  const double to_beat =
      arms_[leader].rate *
      query.Bid(std::ranges::lower_bound(query.arms, leader) - query.arms.begin());
  absl::FixedArray<double, 512> shares(probabilities.size());
  double total = 0;
  for (size_t i = 0; i < shares.size(); ++i) {
    // Which arms pass these tests is as good as random, so they are factors and not branches.
    const double lack = arms_[query.arms[i]].probability - probabilities[i];
    const int passed =
        static_cast<int>(lack > 0) & static_cast<int>(query.arms[i] != leader) &
        static_cast<int>(kSurpriseLifts.back() * arms_[query.arms[i]].rate_to_beat * query.Bid(i) >
                         to_beat);
    total += shares[i] = passed * lack;
  }
  const double scale = total > kMaxShare ? kMaxShare / total : 1;
  for (size_t i = 0; i < shares.size(); ++i)
    probabilities[i] = (1 - scale * total) * probabilities[i] + scale * shares[i];
}

}  // namespace banditd
