#include "client/sim/world.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "server/engine/definition/definition.h"

namespace banditd {
namespace {

double DrawUniform(const sim::World::Range& range, Random& random) {
  return std::lerp(range.min(), range.max(), Uniform(random));
}

}  // namespace

Random SeededRandom(uint64_t seed, int run, int purpose) {
  std::seed_seq sequence{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32),
                         static_cast<uint32_t>(run), static_cast<uint32_t>(purpose)};
  std::array<uint32_t, 2> words{};
  sequence.generate(words.begin(), words.end());
  return Random(uint64_t{words[0]} << 32 | words[1]);
}

World::World(const Scenario& scenario, uint64_t seed, int run)
    : scenario_(scenario.spec),
      rate_random_(SeededRandom(seed, run, 0)),
      random_(SeededRandom(seed, run, 1)) {
  if (!scenario_.world().features().empty()) contexts_.emplace(scenario, rate_random_);
  const ArmSet& arm_set = scenario.arm_sets[run % scenario.arm_sets.size()];
  for (const v1::Arm& listed : scenario_.experiment().arms()) {
    AddArm(*std::ranges::find(arm_set, listed.name(), &sim::World::Arm::name));
    arms_.back().group = listed.group();
    if (listed.has_bid()) arms_.back().stored_bid = listed.bid();
    has_stored_bids_ |= listed.has_bid();
    if (listed.state() == v1::Arm::PAUSED) arms_.back().paused = true;
  }
  if (arms_.empty()) {
    for (const sim::World::Arm& arm : arm_set) AddArm(arm);
  }
}

void World::AddArm(sim::World::Arm spec) {
  const sim::World& world = scenario_.world();
  if (world.has_random_arms()) {
    // A random arm's rate is log-normal, with median `ctr`, and is capped at 1.
    const double z = std::normal_distribution<double>()(rate_random_);
    spec.set_ctr(
        std::min(1.0, world.random_arms().ctr() * std::exp(world.random_arms().spread() * z)));
  }
  varies_eligibility_ |=
      spec.eligible() < 1 || std::ranges::any_of(spec.when(), &sim::World::Condition::has_eligible);
  has_bids_ |= spec.has_bid() || std::ranges::any_of(spec.when(), &sim::World::Condition::has_bid);
  arm_indexes_.emplace(spec.name(), arm_count());
  const sim::World::Range& range = RangeOf(spec);
  const bool is_click = spec.value_case() == sim::World::Arm::VALUE_NOT_SET;
  DelayDistribution delay{.mean = static_cast<double>(ToMillis(spec.has_click_delay_mean()
                                                                   ? spec.click_delay_mean()
                                                                   : world.click_delay_mean()))};
  if (world.has_click_delay_spread()) delay.spread = world.click_delay_spread();
  if (spec.has_click_delay_spread()) delay.spread = spec.click_delay_spread();
  // mean_value is the middle of a uniform range less refunds, or else the mean of the log-normal
  // noise, exp(noise^2 / 2). Clicks have no noise, so for them it is 1.
  arms_.push_back({spec,
                   is_click ? std::exp(std::pow(world.viewing_time().noise(), 2) / 2)
                            : (range.min() + range.max()) / 2 * (1 - spec.refunded()),
                   delay});
}

v1::Experiment World::experiment() const {
  v1::Experiment experiment = scenario_.experiment();
  experiment.clear_state();
  if (experiment.name().empty()) experiment.set_name("simulated");
  if (experiment.arms().empty() || first_live_ > 0) {
    experiment.clear_arms();
    for (int arm = first_live_; arm < arm_count(); ++arm)
      experiment.add_arms()->set_name(name(arm));
  }
  for (v1::Arm& arm : *experiment.mutable_arms()) {
    if (const std::optional<bool> paused = arms_[Find(arm.name())].paused)
      arm.set_state(*paused ? v1::Arm::PAUSED : v1::Arm::ACTIVE);
  }
  return experiment;
}

Millis World::ElapsedAt(double progress) const {
  return static_cast<Millis>(schedule_.TimeShare(progress) *
                             static_cast<double>(ToMillis(scenario_.duration())));
}

bool World::Advance(double progress) {
  const sim::World& world = scenario_.world();
  progress_ = schedule_.TimeShare(progress);
  elapsed_ = ElapsedAt(progress);
  if (world.has_base_rate_swing()) {
    const double cycles = static_cast<double>(elapsed_) /
                          static_cast<double>(ToMillis(world.base_rate_swing().period()));
    base_rate_ = 1 + world.base_rate_swing().amplitude() * std::sin(2 * std::numbers::pi * cycles);
  }
  const bool states_changed = ApplyChanges(progress_);
  return ReplaceArms() || states_changed;
}

bool World::ApplyChanges(double progress) {
  bool states_changed = false;
  for (; changes_made_ < scenario_.world().changes_size(); ++changes_made_) {
    const sim::World::Change& change = scenario_.world().changes(changes_made_);
    if (change.at() > progress) break;
    const int index = change.best() ? BestArm() : Find(change.arm());
    Arm& arm = arms_[index];
    if (change.has_reset()) {
      if (change.reset()) resets_.push_back(index);
    } else if (change.has_paused()) {
      arm.paused = change.paused();
      states_changed = true;
    } else {
      arm.spec.set_ctr(change.has_ctr() ? change.ctr()
                                        : std::min(1.0, arm.spec.ctr() * change.factor()));
    }
  }
  return states_changed;
}

bool World::ReplaceArms() {
  const sim::World::RandomArms& random = scenario_.world().random_arms();
  if (random.replace_share() == 0 || elapsed_ / ToMillis(random.replace_every()) <= replacements_)
    return false;
  ++replacements_;
  for (auto remaining = std::lround(random.replace_share() * random.count()); remaining > 0;
       --remaining) {
    sim::World::Arm fresh = arms_[first_live_++].spec;
    fresh.set_name(absl::StrCat("arm-", arm_count() + 1));
    AddArm(std::move(fresh));
  }
  return true;
}

void World::DrawRequest(AdRequest& ad_request) {
  arm_rates_.clear();
  for (const Arm& arm : arms_) {
    arm_rates_.push_back(
        {arm.spec.ctr(), arm.spec.eligible(), arm.spec.has_bid() ? &arm.spec.bid() : nullptr});
  }
  if (contexts_) {
    std::vector<const sim::World::Arm*> specs(arms_.size());
    std::ranges::transform(arms_, specs.begin(), [](const Arm& arm) { return &arm.spec; });
    contexts_->Draw(random_, specs, ad_request.request, arm_rates_);
    if (scenario_.hide_features()) ad_request.request.clear_context();
  }
  ad_request.rates.resize(arms_.size());
  for (int arm = 0; arm < arm_count(); ++arm) {
    // The base rate scales the probability of a click, but not that of giving a score.
    const double rate = arm_rates_[arm].rate * (arms_[arm].spec.has_score() ? 1 : base_rate_);
    ad_request.rates[arm] = scenario_.world().has_viewing_time() ? rate : std::min(rate, 1.0);
  }

  if (!scenario_.world().baseline().empty())
    ad_request.request.set_baseline(scenario_.world().baseline());
  DrawEligible(ad_request);
  if (has_bids_ || has_stored_bids_) DrawBids(ad_request);
  ad_request.request.set_slots(scenario_.world().slots_size());
  if (const int visitors = scenario_.world().visitors(); visitors > 0) {
    ad_request.visitor = static_cast<int>(UniformIndex(random_, visitors));
    const auto known = visitors_.find(ad_request.visitor);
    ad_request.request.set_visitor(known == visitors_.end() ? "" : known->second);
  }
  ad_request.best = 0;
  double total = 0;
  int count = 0;
  for (const int arm : ad_request.eligible) {
    const double expected = ExpectedValue(ad_request, arm);
    ad_request.best = count++ == 0 ? expected : std::max(ad_request.best, expected);
    total += expected;
  }
  ad_request.equal_split = total / std::max(count, 1);
}

void World::DrawEligible(AdRequest& ad_request) {
  ad_request.eligible.clear();
  if (varies_eligibility_) ad_request.request.mutable_eligible()->clear_arms();
  for (int arm = first_live_; arm < arm_count(); ++arm) {
    if (!IsActive(arm)) continue;
    if (varies_eligibility_) {
      if (Uniform(random_) >= arm_rates_[arm].eligible) continue;
      ad_request.request.mutable_eligible()->add_arms(name(arm));
    }
    ad_request.eligible.push_back(arm);
  }
}

void World::DrawBids(AdRequest& ad_request) {
  ad_request.bids.assign(arms_.size(), 1);
  ad_request.request.clear_bids();
  for (const int arm : ad_request.eligible) {
    const sim::World::Range* range = arm_rates_[arm].bid;
    const std::optional<double> stored = arms_[arm].stored_bid;
    ad_request.bids[arm] = range == nullptr ? stored.value_or(1) : DrawUniform(*range, random_);
    if (range == nullptr && stored) continue;
    (*ad_request.request.mutable_bids())[name(arm)] = ad_request.bids[arm];
  }
}

void World::RememberVisitor(const AdRequest& ad_request, std::string visitor) {
  if (scenario_.world().visitors() > 0 && !visitor.empty())
    visitors_[ad_request.visitor] = std::move(visitor);
}

std::vector<World::SlotValue> World::ValueSlots(const AdRequest& ad_request,
                                                std::span<const int> eligible) const {
  const auto value = [&](int arm) { return ExpectedValue(ad_request, arm); };
  double mean = 0;
  for (const int arm : eligible) mean += value(arm) / static_cast<double>(eligible.size());
  std::vector<int> left(eligible.begin(), eligible.end());
  std::vector<SlotValue> values(std::max(scenario_.world().slots_size(), 1));
  for (int slot = 0; slot < std::ssize(values) && !left.empty(); ++slot) {
    const int best = std::ranges::max(left, {}, value);
    const double share = ValueShare(best, slot);
    values[slot] = {share * value(best), share * mean};
    const std::string& group = arms_[best].group;
    std::erase_if(left, [&](int arm) {
      return arm == best || (!group.empty() && arms_[arm].group == group);
    });
  }
  return values;
}

World::UserResponse World::DrawResponse(const AdRequest& ad_request, int index, int slot) {
  const Arm& arm = arms_[index];
  if (arm.spec.shown() < 1 && Uniform(random_) >= arm.spec.shown()) return {.shown = false};
  UserResponse user_response{.reward = DrawReward(ad_request, index, slot)};
  if (user_response.reward) user_response.delay = arm.delay.Draw(random_);
  DrawFurtherEvents(arm, user_response);
  return user_response;
}

std::optional<double> World::DrawReward(const AdRequest& ad_request, int index, int slot) {
  Arm& arm = arms_[index];
  const sim::World::Arm& spec = arm.spec;
  if (arm.served < spec.first_rewards_size()) return spec.first_rewards(arm.served++);
  if (scenario_.world().has_viewing_time()) {
    return ad_request.rates[index] * std::exp(scenario_.world().viewing_time().noise() *
                                              std::normal_distribution<double>()(random_));
  }
  if (Uniform(random_) >= SlotShare(slot) * ad_request.rates[index]) return std::nullopt;
  if (spec.has_score())
    return std::floor(std::lerp(spec.score().min(), spec.score().max() + 1, Uniform(random_)));
  if (!spec.has_revenue()) return 1;
  const double noise =
      spec.revenue_spread() > 0 ? LogNormalNoise(spec.revenue_spread(), random_) : 1;
  return noise * DrawUniform(spec.revenue(), random_);
}

void World::DrawFurtherEvents(const Arm& arm, UserResponse& user_response) {
  std::vector<Event>& events = user_response.further;
  if (user_response.reward && arm.spec.refunded() > 0 && Uniform(random_) < arm.spec.refunded()) {
    user_response.refunded = true;
    events.push_back({.value = -*user_response.reward,
                      .delay = user_response.delay + arm.delay.Draw(random_),
                      .event_id = "refund"});
  }
  for (const sim::World::Metric& metric : arm.spec.metrics()) {
    if (Uniform(random_) >= metric.rate()) continue;
    const double value = metric.has_revenue() ? DrawUniform(metric.revenue(), random_) : 1;
    events.push_back({value, arm.delay.Draw(random_), metric.name()});
  }
  if (!arm.spec.has_bot() || user_response.reward) return;
  const sim::World::Bot& bot = arm.spec.bot();
  if (progress_ < bot.from() || progress_ >= bot.until() || Uniform(random_) >= bot.ctr()) return;
  events.push_back({.value = 1});
  if (bot.has_retracted_after()) events.push_back({.delay = ToMillis(bot.retracted_after())});
}

double World::BaseExpectedReward(int arm) const {
  return arms_[arm].mean_value * (arms_[arm].spec.has_score() ? 1 : arms_[arm].spec.ctr());
}

int World::BestArm() const {
  int best = first_live_;
  for (int arm = best + 1; arm < arm_count(); ++arm) {
    if (!IsActive(arm)) continue;
    if (!IsActive(best) || BaseExpectedReward(arm) > BaseExpectedReward(best)) best = arm;
  }
  return best;
}

int World::Find(const std::string& name) const {
  const auto found = arm_indexes_.find(name);
  return found == arm_indexes_.end() ? kNoArm : found->second;
}

}  // namespace banditd
