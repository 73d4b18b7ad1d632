#include "client/sim/scenario.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "client/sim/scenario_events.h"
#include "client/sim/schedule.h"
#include "server/base/invalid.h"
#include "server/base/read_file.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/definition.h"
#include "server/engine/definition/limits.h"

namespace banditd {
namespace {

using Arm = sim::World::Arm;

absl::Status CheckPeriod(absl::string_view field, const google::protobuf::Duration& duration) {
  return ToMillis(duration) > 0 ? absl::OkStatus() : Invalid(field, "needs to be 1ms or more");
}

// At this spread, half of a log-normal's mean already comes from one draw in 740.
constexpr double kMaxSpread = 3;

absl::Status CheckBid(const std::string& field, const sim::World::Range& bid) {
  RETURN_IF_ERROR(CheckRange(field + ".bid.min", bid.min(), 0, kMaxBid));
  return CheckRange(field + ".bid.max", bid.max(), bid.min(), kMaxBid);
}

template <typename Parse>
auto ReadRelativeFile(const std::filesystem::path& folder, const std::string& name, Parse parse)
    -> decltype(parse(name)) {
  const std::string path = (folder / name).string();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  auto parsed = parse(text);
  return parsed.ok() ? parsed : Invalid(path, parsed.status().message());
}

void AddArm(const std::string& name, double ctr, ArmSet& arms) {
  arms.emplace_back().set_name(name);
  arms.back().set_ctr(ctr);
}

// Generates the features and the arms of a labelled-rows or viewing-time world.
absl::Status ExpandContextual(const std::vector<LabelledRow>& rows, sim::World& world,
                              ArmSet& arms) {
  if (!rows.empty()) {
    for (size_t i = 1; i <= rows[0].numbers.size(); ++i)
      world.add_features()->set_name(absl::StrCat("x", i));
    std::set<std::string> labels;
    for (const LabelledRow& row : rows) labels.insert(row.label);
    for (const std::string& label : labels) AddArm(label, 0, arms);
    return absl::OkStatus();
  }
  const sim::World::ViewingTime& viewing = world.viewing_time();
  RETURN_IF_ERROR(CheckRange("world.viewing_time.arms", viewing.arms(), 1, kMaxLiveArms));
  RETURN_IF_ERROR(CheckRange("world.viewing_time.bits", viewing.bits(), 1, kMaxFeatures));
  RETURN_IF_ERROR(CheckRange("world.viewing_time.noise", viewing.noise(), 0, 2));
  for (int i = 1; i <= viewing.bits(); ++i) {
    sim::World::Feature& bit = *world.add_features();
    bit.set_name(absl::StrCat("bit", i));
    for (const char* category : {"0", "1"}) bit.add_categories(category);
  }
  for (int i = 1; i <= viewing.arms(); ++i) AddArm(absl::StrCat("arm-", i), 1, arms);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ArmSet>> MakeArmSets(const std::vector<LabelledRow>& rows,
                                                const std::filesystem::path& folder,
                                                sim::World& world) {
  const std::array sources{!world.arms().empty(), world.has_random_arms(),
                           !world.arms_csv().empty(), world.has_viewing_time(), !rows.empty()};
  if (std::ranges::count(sources, true) != 1) {
    return Invalid(
        "world",
        "needs exactly one of arms, random_arms, arms_csv, viewing_time and labelled_rows");
  }
  if (!world.arms_csv().empty()) return ReadRelativeFile(folder, world.arms_csv(), ParseArmsCsv);
  ArmSet arms(world.arms().begin(), world.arms().end());
  if (world.has_viewing_time() || !rows.empty()) {
    if (!world.features().empty() || !world.changes().empty() || world.has_base_rate_swing()) {
      return Invalid("world", "viewing_time and labelled_rows take no features, changes or swing");
    }
    RETURN_IF_ERROR(ExpandContextual(rows, world, arms));
  }
  if (world.has_random_arms()) {
    const sim::World::RandomArms& random = world.random_arms();
    RETURN_IF_ERROR(CheckRange("world.random_arms.count", random.count(), 1, kMaxLiveArms));
    RETURN_IF_ERROR(CheckRange("world.random_arms.ctr", random.ctr(), 1e-9, 1));
    RETURN_IF_ERROR(CheckRange("world.random_arms.spread", random.spread(), 0, 10));
    RETURN_IF_ERROR(CheckRange("world.random_arms.replace_share", random.replace_share(), 0, 1));
    if (random.replace_share() > 0 || random.has_replace_every()) {
      RETURN_IF_ERROR(CheckPeriod("world.random_arms.replace_every", random.replace_every()));
    }
    for (int i = 1; i <= random.count(); ++i) AddArm(absl::StrCat("arm-", i), 0, arms);
  }
  return std::vector<ArmSet>{arms};
}

absl::Status ResolveArm(const std::string& field, const Arm& first, Arm& arm) {
  if (arm.value_case() != first.value_case()) {
    return Invalid(
        field,
        "gives another kind of reward than the first arm; use score or revenue on all or none");
  }
  if (!arm.has_ctr() && !arm.has_score()) return Invalid(field, "needs a ctr or a score");
  if (!arm.has_ctr()) arm.set_ctr(1);
  if (!arm.has_shown()) arm.set_shown(1);
  if (!arm.has_eligible()) arm.set_eligible(1);
  RETURN_IF_ERROR(CheckRange(field + ".ctr", arm.ctr(), 0, 1));
  RETURN_IF_ERROR(CheckRange(field + ".shown", arm.shown(), 0, 1));
  RETURN_IF_ERROR(CheckRange(field + ".eligible", arm.eligible(), 0, 1));
  RETURN_IF_ERROR(CheckBid(field, arm.bid()));
  RETURN_IF_ERROR(
      CheckRange(field + ".click_delay_spread", arm.click_delay_spread(), 0, kMaxSpread));
  RETURN_IF_ERROR(CheckRange(field + ".revenue_spread", arm.revenue_spread(), 0, kMaxSpread));
  if (arm.revenue_spread() > 0 && !arm.has_revenue())
    return Invalid(field + ".revenue_spread", "needs a revenue beside it");
  const sim::World::Range& range = RangeOf(arm);
  if (arm.has_score() &&
      (range.min() != std::trunc(range.min()) || range.max() != std::trunc(range.max()))) {
    return Invalid(field + ".score", "needs whole numbers");
  }
  return CheckRange(field + (arm.has_score() ? ".score.max" : ".revenue.max"), range.max(),
                    range.min(), kMaxReward);
}

absl::Status CheckConditions(const std::string& arm_field, const sim::World& world,
                             const Arm& arm) {
  for (int i = 0; i < arm.when_size(); ++i) {
    const sim::World::Condition& condition = arm.when(i);
    const std::string field = absl::StrCat(arm_field, ".when[", i, "]");
    const auto feature =
        std::ranges::find(world.features(), condition.feature(), &sim::World::Feature::name);
    if (feature == world.features().end())
      return Invalid(field + ".feature", Quote(condition.feature()), " is not in world.features");
    if (feature->categories().empty()
            ? !condition.has_above()
            : std::ranges::count(feature->categories(), condition.is()) == 0) {
      return Invalid(field,
                     "needs `is` with one of the feature's categories, or `above` for a number");
    }
    RETURN_IF_ERROR(CheckRange(field + ".ctr", condition.ctr(), 0, 1));
    RETURN_IF_ERROR(CheckRange(field + ".factor", condition.factor(), 0, 1e6));
    RETURN_IF_ERROR(CheckRange(field + ".eligible", condition.eligible(), 0, 1));
    RETURN_IF_ERROR(CheckBid(field, condition.bid()));
  }
  return absl::OkStatus();
}

absl::Status CheckWeights(const sim::World::Feature& feature) {
  if (feature.weights().empty()) return absl::OkStatus();
  const std::string field = absl::StrCat("world.features[", Quote(feature.name()), "].weights");
  if (feature.weights_size() != feature.categories_size()) {
    return Invalid(field, "has ", feature.weights_size(), " numbers; give one for each of the ",
                   feature.categories_size(), " categories");
  }
  for (const double weight : feature.weights()) RETURN_IF_ERROR(CheckRange(field, weight, 0, 1e15));
  if (std::ranges::max(feature.weights()) > 0) return absl::OkStatus();
  return Invalid(field, "are all 0; give at least one category a weight");
}

absl::Status ResolveFeatures(sim::Scenario& spec) {
  v1::Experiment& experiment = *spec.mutable_experiment();
  const bool given = !experiment.features().empty();
  for (const sim::World::Feature& drawn : spec.world().features()) {
    if (drawn.categories().empty() && drawn.max() <= drawn.min() &&
        spec.world().labelled_rows().empty()) {
      return Invalid("world.features", Quote(drawn.name()),
                     " needs categories, or a min and a greater max");
    }
    RETURN_IF_ERROR(CheckWeights(drawn));
    if (given || spec.hide_features() || drawn.hidden()) continue;
    v1::Feature& feature = *experiment.add_features();
    feature.set_name(drawn.name());
    *feature.mutable_categories() = drawn.categories();
  }
  return absl::OkStatus();
}

absl::Status CheckChanges(const sim::World& world, const ArmSet& arms) {
  for (int i = 0; i < world.changes_size(); ++i) {
    const sim::World::Change& change = world.changes(i);
    const std::string field = absl::StrCat("world.changes[", i, "]");
    RETURN_IF_ERROR(CheckRange(field + ".at", change.at(), 0, 1));
    RETURN_IF_ERROR(CheckRange(field + ".ctr", change.ctr(), 0, 1));
    RETURN_IF_ERROR(CheckRange(field + ".factor", change.factor(), 0, 1e6));
    if (change.effect_case() == sim::World::Change::EFFECT_NOT_SET)
      return Invalid(field, "needs a ctr or a factor, or else paused or reset");
    if (change.best() && change.has_paused() && !change.paused())
      return Invalid(field, "cannot resume the best arm, which is active; name the arm");
    if (!change.best() && std::ranges::count(arms, change.arm(), &Arm::name) == 0) {
      return Invalid(field + ".arm", Quote(change.arm()),
                     " is not an arm of the world; name one, or say best: true");
    }
  }
  return absl::OkStatus();
}

// The experiment's kind of reward defaults to the world's, and its range must allow the world's
// rewards.
absl::Status ResolveReward(const sim::World& world, const ArmSet& arms, v1::Reward& reward) {
  auto kind = v1::Reward::CLICK;
  if (arms[0].has_score() || world.has_viewing_time()) kind = v1::Reward::SCORE;
  if (arms[0].has_revenue()) kind = v1::Reward::REVENUE;
  if (reward.kind() == v1::Reward::KIND_UNSPECIFIED) reward.set_kind(kind);
  for (const Arm& arm : arms) {
    if (!reward.has_min() && RangeOf(arm).min() < 0) {
      return Invalid("experiment.reward.min", "is needed, as the world gives negative rewards");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Scenario> Scenario::From(sim::Scenario spec, const std::filesystem::path& folder) {
  std::vector<LabelledRow> rows;
  if (!spec.world().labelled_rows().empty()) {
    ASSIGN_OR_RETURN(rows,
                     ReadRelativeFile(folder, spec.world().labelled_rows(), ParseLabelledRows));
  }
  if (spec.decisions() == 0) spec.set_decisions(rows.empty() ? 100'000 : std::ssize(rows));
  if (!spec.has_duration()) spec.mutable_duration()->set_seconds(kDay / kSecond);
  RETURN_IF_ERROR(CheckRange("decisions", static_cast<double>(spec.decisions()), 1, 1e12));
  RETURN_IF_ERROR(CheckRange("warm_up", static_cast<double>(spec.warm_up()), 0,
                             static_cast<double>(spec.decisions() - 1)));
  RETURN_IF_ERROR(CheckPeriod("duration", spec.duration()));
  RETURN_IF_ERROR(ResolveSchedule(spec));
  sim::World& world = *spec.mutable_world();
  RETURN_IF_ERROR(
      CheckRange("world.click_delay_spread", world.click_delay_spread(), 0, kMaxSpread));
  if (world.has_base_rate_swing()) {
    RETURN_IF_ERROR(
        CheckRange("world.base_rate_swing.amplitude", world.base_rate_swing().amplitude(), -1, 1));
    RETURN_IF_ERROR(CheckPeriod("world.base_rate_swing.period", world.base_rate_swing().period()));
  }

  ASSIGN_OR_RETURN(std::vector<ArmSet> arm_sets, MakeArmSets(rows, folder, world));
  RETURN_IF_ERROR(ResolveFeatures(spec));
  for (ArmSet& arms : arm_sets) {
    for (size_t i = 0; i < arms.size(); ++i) {
      const std::string field = absl::StrCat("world.arms[", i, "]");
      RETURN_IF_ERROR(ResolveArm(field, arms[0], arms[i]));
      RETURN_IF_ERROR(CheckConditions(field, world, arms[i]));
      RETURN_IF_ERROR(ResolveEvents(field, arms[i], *spec.mutable_experiment()));
    }
    RETURN_IF_ERROR(CheckChanges(world, arms));
    if (!world.baseline().empty() && std::ranges::count(arms, world.baseline(), &Arm::name) == 0)
      return Invalid("world.baseline", Quote(world.baseline()), " is not an arm of the world");
    const auto& listed = spec.experiment().arms();
    const auto by_name = [](const auto& arm) { return arm.name(); };
    if (!listed.empty() && !std::ranges::is_permutation(listed, arms, {}, by_name, by_name)) {
      return Invalid("experiment.arms",
                     "differ from the world's; list the same names, or leave them out");
    }
  }
  std::ranges::stable_sort(*world.mutable_changes(), {}, &sim::World::Change::at);
  RETURN_IF_ERROR(ResolveReward(world, arm_sets[0], *spec.mutable_experiment()->mutable_reward()));
  return Scenario{std::move(spec), std::move(arm_sets), std::move(rows)};
}

}  // namespace banditd
