#include "client/eval/reward_model.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "server/engine/definition/limits.h"

namespace banditd {

namespace {

// Once an arm has this many rows, each doubling of them brings the next fit forward, to within one
// part in kMaxFitsPerGrowth of the rows so far. Both are judgements.
constexpr double kMinRowsOfArm = 8;
constexpr int kMaxFitsPerGrowth = 100;

}  // namespace

RewardModel::RewardModel(const RowSchema& schema) : arms_(static_cast<int>(schema.arms.size())) {
  // Every row has a reward, even if it is zero, so the rewards are modelled as scores.
  experiment_.mutable_reward()->set_kind(v1::Reward::SCORE);
  for (const auto& [name, categories] : schema.features) {
    v1::Feature& feature = *experiment_.add_features();
    feature.set_name(name);
    for (const std::string& category : categories) feature.add_categories(category);
  }
  ignores_features_ = ModelSize(experiment_, arms_) > kMaxModelSize;
  if (ignores_features_) experiment_.clear_features();
}

void RewardModel::Refit() {
  space_ = std::make_unique<FeatureSpace>(experiment_, statistics_.context);
  model_.reset();  // A model can be large, so the old one is freed first.
  model_ = std::make_unique<LinearModel>(PolicyInput{experiment_, statistics_, {}, arms_, 0},
                                         statistics_.context.Total());
  has_rewards_ = statistics_.learned.Total().rewards > 0;
  // Refitting after 25% growth makes the number of fits logarithmic in the rows. The factor is a
  // judgement between the cost of fitting and the staleness of the model.
  next_fit_ = rows_ + rows_ / 4 + 10;
}

void RewardModel::PredictAndLearn(const Row& row, int chosen, std::span<const int> arms,
                                  std::span<double> means) {
  if (rows_++ >= next_fit_) Refit();
  context_.assign(1, 0);
  for (const auto& [name, value] : row.context) {
    const std::optional<int> feature = space_->Find(name);
    if (!feature || space_->blocks()[*feature].is_number != std::holds_alternative<double>(value))
      continue;
    const double* number = std::get_if<double>(&value);
    const std::optional<uint16_t> dimension =
        number != nullptr
            ? space_->Dimension(*feature, *number, [&]() -> auto& { return statistics_.context; })
            : space_->Dimension(*feature, std::get<absl::string_view>(value));
    if (dimension) context_.push_back(*dimension);
  }
  std::ranges::sort(context_);
  // Until it has seen a reward the model can only guess their scale, which would add variance.
  if (has_rewards_) {
    model_->PredictMeans(context_, arms, means);
  } else {
    std::ranges::fill(means, 0);
  }

  RegressionSums& sums = statistics_.context.At(0, chosen);
  sums.Count(context_);
  sums.rewards.Add(context_, row.reward);
  statistics_.learned[chosen] += {1, row.reward != 0 ? 1 : 0, row.reward, row.reward * row.reward};
  // An arm that comes late is learned as quickly as the first ones were.
  if (std::has_single_bit(static_cast<uint64_t>(statistics_.learned[chosen].selections)) &&
      sums.count() >= kMinRowsOfArm)
    next_fit_ = std::min(next_fit_, rows_ + rows_ / kMaxFitsPerGrowth);
  statistics_.losses += std::max(0.0, -row.reward);
}

}  // namespace banditd
