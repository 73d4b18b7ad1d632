// The chances and ranges in this file are judgements of what ad traffic may hold.
#include "tests/bench/random_worlds.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/sim/world.h"
#include "google/protobuf/util/time_util.h"

namespace banditd {
namespace {

using Arm = sim::World::Arm;

// The baselines replan 400 times a run, and drop any remainder of the decisions.
constexpr int64_t kDecisionsMultiple = 400;
constexpr double kMaxCtr = 0.5;

google::protobuf::Duration ToDuration(double millis) {
  return google::protobuf::util::TimeUtil::MillisecondsToDuration(std::llround(millis));
}

void SetRange(double min, double max, sim::World::Range& range) {
  range.set_min(min);
  range.set_max(max);
}

sim::World::Condition& AddCondition(const sim::World::Feature& feature, int category, Arm& arm) {
  sim::World::Condition& condition = *arm.add_when();
  condition.set_feature(feature.name());
  condition.set_is(feature.categories(category));
  return condition;
}

class WorldBuilder {
 public:
  WorldBuilder(uint64_t seed, int index) : random_(SeededRandom(seed, index, 3)) {}

  DrawnWorld Build() && {
    const bool steady = Has("steady", 0.12);
    identical_ = Has(kIdenticalArms, 0.04);
    AddArms();
    if (Has("revenue", 0.25)) {
      MakeRevenue(steady);
    } else if (Has("score", 0.13)) {
      MakeScores();
    } else {
      kinds_.emplace_back("click");
    }
    if (!steady) AddEffects();
    return {Scenario::From(spec_, "").value(), kinds_};
  }

 private:
  bool Chance(double chance) { return Uniform(random_) < chance; }
  // Gives the world this kind with this chance, and returns whether it did.
  bool Has(const char* kind, double chance) {
    if (!Chance(chance)) return false;
    kinds_.emplace_back(kind);
    return true;
  }
  double Between(double low, double high) { return std::lerp(low, high, Uniform(random_)); }
  double LogBetween(double low, double high) {
    return low * std::pow(high / low, Uniform(random_));
  }
  int Index(int size) { return static_cast<int>(UniformIndex(random_, size)); }

  sim::World& world() { return *spec_.mutable_world(); }
  google::protobuf::RepeatedPtrField<Arm>& arms() { return *world().mutable_arms(); }
  v1::Reward& reward() { return *spec_.mutable_experiment()->mutable_reward(); }

  void AddArms() {
    rate_ = LogBetween(0.003, 0.1);
    const double decisions = std::clamp(Between(1000, 4000) / rate_, 20'000.0, 150'000.0);
    spec_.set_decisions(std::llround(decisions) / kDecisionsMultiple * kDecisionsMultiple);
    duration_ = static_cast<double>(std::array{6 * kHour, kDay, 7 * kDay}[Index(3)]);
    *spec_.mutable_duration() = ToDuration(duration_);
    const double spread = identical_ ? 0 : Between(0.1, 0.6);
    for (int i = 0, count = static_cast<int>(LogBetween(2, 31)); i < count; ++i) {
      qualities_.push_back(LogNormalNoise(spread, random_));
      Arm& arm = *world().add_arms();
      arm.set_name(absl::StrCat("arm-", i + 1));
      arm.set_ctr(std::min(kMaxCtr, rate_ * qualities_.back()));
      arm.set_eligible(1);
    }
  }

  // An arm with larger orders has fewer of them, so that its mean reward keeps to its quality.
  void MakeRevenue(bool steady) {
    const double typical = LogBetween(0.5, 200);
    const double spread = !steady && Has("heavy-tailed revenue", 0.4) ? Between(0.8, 1.6) : 0;
    const bool unequal = !steady && !identical_ && Has("unequal orders", 0.4);
    const bool negative = !steady && Has("negative min", 0.3);
    const double half_width = negative && spread == 0 && Chance(0.5) ? 1.5 : 0.5;
    if (negative) reward().set_min(-50 * typical);
    for (Arm& arm : arms()) {
      const double size = unequal ? LogBetween(0.3, 10) : 1;
      arm.set_ctr(std::min(kMaxCtr, arm.ctr() / size));
      arm.set_revenue_spread(spread);
      SetRange(typical * size * (1 - half_width), typical * size * (1 + half_width),
               *arm.mutable_revenue());
    }
  }

  void MakeScores() {
    for (int i = 0; i < arms().size(); ++i) {
      arms()[i].set_ctr(rate_);
      SetRange(0, std::round(100 * qualities_[i]), *arms()[i].mutable_score());
    }
  }

  void AddEffects() {
    // A change of rate does not move a mean score.
    const bool has_rates = !arms()[0].has_score();
    if (Has("random eligibility", 0.25)) {
      for (Arm& arm : arms()) arm.set_eligible(Between(0.3, 0.95));
    }
    if (Has("placements", 0.3)) AddPlacements();
    if (!identical_ && Has("bids", 0.2)) AddBids();
    if (Chance(0.45)) AddDelays();
    if (has_rates && Has("swing", 0.3)) {
      world().mutable_base_rate_swing()->set_amplitude(Between(0.2, 0.7));
      *world().mutable_base_rate_swing()->mutable_period() =
          ToDuration(duration_ / LogBetween(1, 8));
    }
    if (has_rates && !identical_) AddRateChanges();
    if (Has("pause", 0.15)) AddPause();
    if (has_rates && !identical_ && Has(kRealFeature, 0.08)) {
      const sim::World::Feature& device = AddFeature("device", 2 + Index(2));
      for (Arm& arm : arms()) {
        for (int i = 0; i < device.categories_size(); ++i)
          AddCondition(device, i, arm).set_factor(LogNormalNoise(0.4, random_));
      }
    }
    if (Has("useless feature", 0.08)) AddFeature("browser", 2 + Index(3));
  }

  sim::World::Feature& AddFeature(const char* name, int categories) {
    sim::World::Feature& feature = *world().add_features();
    feature.set_name(name);
    for (int i = 1; i <= categories; ++i) feature.add_categories(absl::StrCat(name, "-", i));
    return feature;
  }

  // Hidden placements multiply the rates by factors that average 1. The first two arms meet on the
  // first placement, and every arm runs on at least one.
  void AddPlacements() {
    const int count = 2 + Index(5);
    sim::World::Feature& placement = AddFeature("placement", count);
    placement.set_hidden(true);
    std::vector<double> factors;
    double weights = 0;
    double weighted_factors = 0;
    for (int i = 0; i < count; ++i) {
      placement.add_weights(LogBetween(1, 8));
      factors.push_back(LogBetween(1, 10));
      weights += placement.weights(i);
      weighted_factors += placement.weights(i) * factors[i];
    }
    for (int a = 0; a < arms().size(); ++a) {
      const int home = a < 2 ? 0 : Index(count);
      for (int i = 0; i < count; ++i) {
        sim::World::Condition& condition = AddCondition(placement, i, arms()[a]);
        condition.set_factor(factors[i] * weights / weighted_factors);
        if (i != home && Chance(0.5)) condition.set_eligible(0);
      }
    }
  }

  // The arms' only conditions so far are their placements.
  void AddBids() {
    const bool by_placement = !arms()[0].when().empty() && Has("bids by placement", 0.6);
    const double half_width = Between(0.05, 0.6);
    const auto set_bid = [&](double mean, sim::World::Range& bid) {
      SetRange(mean * (1 - half_width), mean * (1 + half_width), bid);
    };
    for (Arm& arm : arms()) {
      const double mean = LogNormalNoise(0.3, random_);
      set_bid(mean, *arm.mutable_bid());
      if (!by_placement) continue;
      // Some arms bid more on the better placements, and some less.
      const double elasticity = Between(-0.5, 1);
      for (sim::World::Condition& condition : *arm.mutable_when())
        set_bid(mean * std::pow(condition.factor(), elasticity), *condition.mutable_bid());
    }
  }

  void AddDelays() {
    const double longest = duration_ * LogBetween(0.003, 1.0 / 6);
    if (!identical_ && Has("per-arm delays", 0.45)) {
      for (Arm& arm : arms())
        *arm.mutable_click_delay_mean() = ToDuration(longest / LogBetween(1, 20));
    } else {
      kinds_.emplace_back("shared delay");
      *world().mutable_click_delay_mean() = ToDuration(longest);
    }
    if (Has("heavy-tailed delays", 0.4)) world().set_click_delay_spread(Between(1, 2));
    const double window =
        Has("tight window", 0.12) ? 2 * longest : std::max<double>(kDay, 10 * longest);
    *reward().mutable_window() = ToDuration(window);
  }

  sim::World::Change& AddChange(double at, int arm) {
    sim::World::Change& change = *world().add_changes();
    change.set_at(at);
    change.set_arm(arms()[arm].name());
    return change;
  }

  // Broken tracking ends before the other changes begin, so that its repair undoes none of them.
  void AddRateChanges() {
    const auto best = static_cast<int>(std::ranges::max_element(qualities_) - qualities_.begin());
    const auto worst = static_cast<int>(std::ranges::min_element(qualities_) - qualities_.begin());
    if (Has("broken tracking", 0.1)) {
      const double start = Between(0.05, 0.22);
      AddChange(start, best).set_ctr(0);
      AddChange(start + Between(0.03, 0.12), best).set_ctr(arms()[best].ctr());
    }
    if (Has("wear-out", 0.2)) {
      // It is sudden, or comes in up to five steps.
      const double start = Between(0.35, 0.6);
      const int steps = 1 + Index(5);
      const double factor = std::pow(Between(0.3, 0.7), 1.0 / steps);
      for (int i = 0; i < steps; ++i) AddChange(start + 0.05 * i, best).set_factor(factor);
    }
    if (Has("comeback", 0.12)) {
      const double factor = Between(1.2, 2) * qualities_[best] / qualities_[worst];
      AddChange(Between(0.35, 0.7), worst).set_factor(factor);
    }
  }

  void AddPause() {
    const int arm = Index(arms().size());
    const double start = Between(0.05, 0.6);
    AddChange(start, arm).set_paused(true);
    AddChange(start + Between(0.1, 0.35), arm).set_paused(false);
  }

  Random random_;
  sim::Scenario spec_;
  std::vector<std::string> kinds_;
  bool identical_ = false;
  double rate_ = 0;
  // In milliseconds.
  double duration_ = 0;
  // Each arm's mean reward at the start, relative to a typical arm's.
  std::vector<double> qualities_;
};

}  // namespace

DrawnWorld RandomWorld(uint64_t seed, int index) { return WorldBuilder(seed, index).Build(); }

}  // namespace banditd
