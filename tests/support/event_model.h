#pragma once

#include <map>
#include <set>
#include <tuple>
#include <variant>
#include <vector>

#include "bandit/v1/allocator.pb.h"
#include "tests/support/helpers.h"
#include "tests/support/reports.h"

namespace banditd {

// Draws rewards and retractions at random, and says what they must come to: an event counts if it
// was ever sent, and neither it nor its whole outcome was ever retracted.
class EventModel {
 public:
  static constexpr const char* kExperiment =
      "{name: e, arms: [A, B, C], reward: {kind: REVENUE, min: -100, cap: 60, window: 1d}, "
      "metrics: "
      "[{name: click, window: 1d}, {name: sale, kind: REVENUE, min: -100, window: 2d}, "
      "{name: stars, kind: SCORE, window: 1d}], holdout: {share: 0.3}}";

  struct Call {
    std::variant<v1::RecordRewardRequest, v1::RetractRewardRequest> request;
    // The answer, if calls are made one at a time.
    v1::Outcome outcome;
  };

  void Add(const v1::ChooseArmResponse& decision) { decisions_.push_back(decision); }

  Call Draw(Random& random) {
    const size_t decision = UniformIndex(random, decisions_.size());
    const std::string metric =
        std::array{"", "", "click", "sale", "stars"}[UniformIndex(random, 5)];
    const bool is_revenue = metric.empty() || metric == "sale";
    const size_t number = is_revenue ? UniformIndex(random, 4) : 0;
    const std::string event = std::array{"", "first", "second", "refund"}[number];
    const auto fill = [&](auto request) {
      request.set_decision_id(decisions_[decision].decision_id());
      request.set_metric(metric);
      request.set_event_id(event);
      return request;
    };
    const Key key{decision, metric, event};
    const bool blocked = IsRetracted(key);
    if (Uniform(random) < 0.15) {
      retracted_.insert(key);
      return {fill(v1::RetractRewardRequest()), blocked ? v1::DUPLICATE : v1::APPLIED};
    }
    // Sums of quarters are exact.
    const double amount = static_cast<double>((decision * 7 + number * 29) % 200) / 4;
    const double value = metric == "click" ? 1 : event == "refund" ? -amount : amount;
    auto request = fill(v1::RecordRewardRequest());
    request.set_reward(value);
    return {request, sent_.emplace(key, value).second && !blocked ? v1::APPLIED : v1::DUPLICATE};
  }

  // The key is an arm's name and a metric's. Those with no rewards are left out.
  using Totals = std::map<std::pair<std::string, std::string>, Sums>;

  Totals Expected() const {
    Totals totals;
    for (const auto& [key, value] : sent_) {
      const auto& [decision, metric, event] = key;
      if (!IsRetracted(key))
        totals[{decisions_[decision].arm(), metric}] += {.rewards = 1, .sum = value};
    }
    return totals;
  }

  // `rows` are a report's arms, or hourly totals, and `name` gives a row's arm.
  template <typename Rows, typename Name>
  static Totals Found(const Rows& rows, Name name) {
    Totals totals;
    for (const auto& row : rows) {
      totals[{std::invoke(name, row), ""}] += {.rewards = row.rewards(), .sum = row.reward_sum()};
      for (const auto& metric : row.metrics())
        totals[{std::invoke(name, row), metric.name()}] +=
            {.rewards = metric.rewards(), .sum = metric.reward_sum()};
    }
    std::erase_if(totals, [](const auto& entry) { return entry.second == Sums(); });
    return totals;
  }

 private:
  using Key = std::tuple<size_t, std::string, std::string>;

  bool IsRetracted(const Key& key) const {
    return retracted_.contains(key) ||
           retracted_.contains({std::get<0>(key), std::get<1>(key), ""});
  }

  std::vector<v1::ChooseArmResponse> decisions_;
  std::map<Key, double> sent_;
  std::set<Key> retracted_;
};

}  // namespace banditd
