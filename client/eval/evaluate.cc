#include "client/eval/evaluate.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/eval/estimator.h"
#include "client/eval/predictor.h"
#include "client/eval/slates.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

// With more arms than this, a line for each would swamp the output, so they must be asked for.
constexpr size_t kMaxDefaultArmPolicies = 10;

struct TargetPolicy {
  std::string name;
  bool learned = false;
  // This is kNoArm for the uniform and learned policies.
  int arm = kNoArm;
  Estimator estimator;
  int64_t not_eligible = 0;
};

absl::StatusOr<std::vector<TargetPolicy>> MakeTargets(const RowSchema& schema,
                                                      std::vector<std::string> policies) {
  if (policies.empty()) {
    for (const auto& [name, index] : schema.arms) {
      if (schema.arms.size() <= kMaxDefaultArmPolicies) policies.push_back("arm=" + name);
    }
    std::ranges::sort(policies);
    policies.insert(policies.begin(), {"uniform", "learned"});
  }
  std::vector<TargetPolicy> targets;
  for (const std::string& policy : policies) {
    targets.push_back({policy, policy == "learned"});
    absl::string_view name = policy;
    if (policy == "uniform" || policy == "learned") continue;
    if (!absl::ConsumePrefix(&name, "arm="))
      return Invalid("--policy", Quote(policy), " is not uniform, learned or arm=NAME");
    const auto arm = schema.arms.find(name);
    if (arm == schema.arms.end())
      return Invalid("--policy", "the log has no arm ", Quote(name),
                     ", so it can say nothing of it");
    targets.back().arm = arm->second;
  }
  return targets;
}

// A forced decision gave the other arms a probability of zero, so it carries no information about
// them.
bool WasForced(const Row& row) {
  return row.reason == "FALLBACK" || row.reason == "WINNER" || row.reason == "FIRST_TRY" ||
         row.reason == "RETURNING";
}

Payoff Mean(std::span<const Payoff> payoffs) {
  Payoff sum{.reward = 0, .counted = 0};
  for (const Payoff& payoff : payoffs) {
    sum.reward += payoff.reward;
    sum.counted += payoff.counted;
  }
  const auto count = static_cast<double>(payoffs.size());
  return {.reward = sum.reward / count, .counted = sum.counted / count};
}

// Returns the position of the highest reward for each counted decision.
size_t Best(std::span<const Payoff> payoffs) {
  const auto value = [](const Payoff& payoff) { return payoff.reward / payoff.counted; };
  return std::ranges::max_element(payoffs, {}, value) - payoffs.begin();
}

// Gives each target policy the row's importance weight. For an equal split that is (1 / count) /
// probability. For a policy that picks one arm it is 1 / probability if that is the logged arm, and
// 0 otherwise. `weights` has each policy's product of those over the earlier slots, and is
// multiplied by this row's. A policy of one arm says nothing of the slots after the first.
void AddRow(const Row& row, bool counted, int chosen, const std::vector<int>& arms,
            std::span<const Payoff> predicted, std::vector<TargetPolicy>& targets,
            std::span<double> weights) {
  const auto position_of = [&](int arm) -> size_t {
    return std::ranges::find(arms, arm) - arms.begin();
  };
  const size_t logged = position_of(chosen);
  const auto count = static_cast<double>(arms.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    TargetPolicy& target = targets[i];
    if (target.arm != kNoArm && row.slot > 1) continue;
    size_t position = target.arm == kNoArm ? arms.size() : position_of(target.arm);
    if (target.arm != kNoArm && position == arms.size()) {
      if (counted) ++target.not_eligible;
      continue;
    }
    if (target.learned) position = Best(predicted);
    // A row with one eligible arm shows what that arm earns, but not how well a policy chooses.
    Estimator::Sample sample{.observed = {.reward = row.reward, .counted = counted ? 1.0 : 0.0},
                             .predicted = predicted[logged],
                             .informative = target.arm != kNoArm || arms.size() > 1};
    if (position == arms.size()) {
      sample.weight = 1 / count / row.probability;
      sample.predicted_value = Mean(predicted);
    } else {
      sample.weight = position == logged ? 1 / row.probability : 0;
      sample.predicted_value = predicted[position];
    }
    sample.predicted_value.reward *= weights[i];
    sample.predicted_value.counted *= weights[i];
    weights[i] = sample.weight *= weights[i];
    target.estimator.Add(sample);
  }
}

// How many rows there were of each kind that the output mentions.
struct RowCounts {
  int64_t forced = 0;
  int64_t after_a_gap = 0;
  int64_t not_shown = 0;
  int64_t not_scored = 0;
  int64_t without_choice = 0;
};

void ReportCounts(const RowCounts& counts, eval::Evaluation& evaluation) {
  const auto warn = [&](int64_t count, absl::string_view text) {
    if (count > 0) evaluation.add_warnings(absl::StrCat(FormatCount(count), " ", text));
  };
  evaluation.set_not_shown(counts.not_shown);
  evaluation.set_not_scored(counts.not_scored);
  warn(counts.forced,
       "first tries, returning visitors and decisions made while paused or stopped are left out.");
  warn(counts.after_a_gap, "slots are left out, because an earlier slot of their request is.");
  warn(counts.not_shown, "decisions were not shown. Values are for each decision that was.");
  warn(counts.not_scored, "decisions got no score. Values are for each decision that did.");
  warn(counts.without_choice,
       "decisions had one eligible arm. They count in the values of uniform and learned, but not "
       "in their effective sizes.");
}

void Summarize(const TargetPolicy& target, eval::Evaluation::Policy& policy) {
  policy.set_policy(target.name);
  policy.set_not_eligible(target.not_eligible);
  target.estimator.Summarize(policy);
  if (target.not_eligible == 0 || policy.rows() == 0) return;
  policy.add_warnings(absl::StrFormat(
      "%s decisions where it was not eligible are left out. On the other %s the log earned %.4g "
      "each.",
      FormatCount(target.not_eligible), FormatCount(policy.rows()), policy.logged_mean_reward()));
}

}  // namespace

absl::StatusOr<eval::Evaluation> Evaluate(RowSource& rows, std::vector<std::string> policies,
                                          EvaluateOptions options) {
  const RowSchema& schema = rows.schema();
  ASSIGN_OR_RETURN(std::vector<TargetPolicy> targets, MakeTargets(schema, std::move(policies)));
  Predictor predictor(schema);
  std::vector<int> all(schema.arms.size());
  std::iota(all.begin(), all.end(), 0);

  eval::Evaluation evaluation;
  RowCounts counts;
  double total = 0;
  std::vector<int> eligible;
  Slates slates(targets.size());
  std::vector<double> weights;
  RETURN_IF_ERROR(rows.Read([&](const Row& row) {
    if (WasForced(row)) {
      ++counts.forced;
      return absl::OkStatus();
    }
    if (!slates.TakeWeights(row, weights)) {
      ++counts.after_a_gap;
      return absl::OkStatus();
    }
    const auto index = [&](absl::string_view name) {
      const auto found = schema.arms.find(name);
      return found == schema.arms.end() ? kNoArm : found->second;
    };
    eligible.resize(row.eligible.size());
    std::ranges::transform(row.eligible, eligible.begin(), index);
    const int chosen = index(row.arm);
    if (chosen == kNoArm || std::ranges::count(eligible, kNoArm) > 0)
      return absl::AbortedError("the file changed while it was read");
    const std::vector<int>& arms = eligible.empty() ? all : eligible;
    const bool shown = row.shown() || options.include_unshown;
    const bool counted = shown && !row.unscored;
    AddRow(row, counted, chosen, arms, predictor.PredictAndLearn(row, counted, chosen, arms),
           targets, weights);
    slates.Carry(row, weights);
    if (!counted) {
      ++(shown ? counts.not_scored : counts.not_shown);
      return absl::OkStatus();
    }
    evaluation.set_rows(evaluation.rows() + 1);
    total += row.reward;
    if (arms.size() == 1) ++counts.without_choice;
    return absl::OkStatus();
  }));
  if (evaluation.rows() == 0 && counts.not_scored > 0)
    return absl::InvalidArgumentError("no decision got a score, so there is nothing to evaluate");
  if (evaluation.rows() == 0 && counts.not_shown > 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("none of the ", FormatCount(counts.not_shown),
                     " decisions was shown; give the logs of every replica, or --include-unshown"));
  }
  if (evaluation.rows() == 0)
    return absl::InvalidArgumentError(
        "there is no decision that a policy drew, so nothing to evaluate");

  evaluation.set_logged_mean_reward(total / static_cast<double>(evaluation.rows()));
  for (const std::string& warning : schema.warnings) evaluation.add_warnings(warning);
  ReportCounts(counts, evaluation);
  if (schema.has_slots)
    evaluation.add_warnings(
        "Values are for each slot, except that a policy of one arm is valued in the first.");
  if (predictor.ignores_features())
    evaluation.add_warnings(
        "There are too many arms and categories for the model, so it ignores the features.");
  for (const TargetPolicy& target : targets) Summarize(target, *evaluation.add_policies());
  return evaluation;
}

}  // namespace banditd
