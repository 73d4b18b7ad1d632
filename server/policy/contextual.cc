#include "server/policy/contextual.h"

#include <algorithm>
#include <cmath>

#include "absl/container/fixed_array.h"
#include "server/policy/epsilon_greedy.h"
#include "server/policy/linear_model.h"
#include "server/policy/thompson.h"

namespace banditd {
namespace {

// As for Thompson sampling without features, but less, since each arm has more to get wrong.
constexpr double kSharpness = 2;

class ContextualPlan : public Plan {
 public:
  explicit ContextualPlan(const Situation& situation) : Plan({}), model_(situation) {}

  int Leader(const Query& query) const override {
    return WithMeans(query, [&](const Query& predicted) { return Plan::Leader(predicted); });
  }

 protected:
  const LinearModel& model() const { return model_; }

  template <typename Use>
  std::invoke_result_t<Use, const Query&> WithMeans(Query query, Use use) const {
    absl::FixedArray<double, 64> means(query.arms.size());
    model_.PredictMeans(query.context, query.arms, means);
    query.means = means;
    query.plain = false;
    return use(query);
  }

 private:
  const LinearModel model_;
};

class ContextualGreedy final : public ContextualPlan {
 public:
  explicit ContextualGreedy(const Situation& situation)
      : ContextualPlan(situation), greedy_(PlanEpsilonGreedy(situation)) {}

  void Weigh(const Query& query, std::span<double> probabilities) const override {
    WithMeans(query, [&](const Query& predicted) { greedy_->Weigh(predicted, probabilities); });
  }

  Choice Draw(const Query& query, Random& random, std::string& note) const override {
    return WithMeans(
        query, [&](const Query& predicted) { return greedy_->Draw(predicted, random, note); });
  }

 private:
  const std::unique_ptr<Plan> greedy_;
};

class ContextualThompson final : public ContextualPlan {
 public:
  explicit ContextualThompson(const Situation& situation)
      : ContextualPlan(situation),
        min_share_(situation.experiment.policy().thompson().min_share()) {}

  void Weigh(const Query& query, std::span<double> probabilities) const override {
    Integrate(query, probabilities);
  }

  Choice Draw(const Query& query, Random& random, std::string& /*note*/) const override {
    absl::FixedArray<double, 64> probabilities(query.arms.size());
    const size_t leader = Integrate(query, probabilities);
    const size_t i = DrawIndex(probabilities, 1, random);
    return {query.arms[i], i == leader, probabilities[i]};
  }

 private:
  // Returns the leader's place in the query.
  size_t Integrate(const Query& query, std::span<double> probabilities) const {
    absl::FixedArray<Normal, 64> values(query.arms.size());
    model().Predict(query.context, query.arms, values);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = {values[i].mean * query.Bid(i),
                   values[i].deviation * query.Bid(i) * (1 / std::sqrt(kSharpness))};
    }
    std::ranges::fill(probabilities, 0);
    AddWinShares(values, 1, probabilities);
    RaiseToLeastShare(min_share_, probabilities);
    return std::ranges::max_element(values, {}, &Normal::mean) - values.begin();
  }

  const double min_share_;
};

}  // namespace

std::unique_ptr<Plan> PlanContextual(const Situation& situation) {
  if (situation.experiment.policy().has_epsilon_greedy())
    return std::make_unique<ContextualGreedy>(situation);
  return std::make_unique<ContextualThompson>(situation);
}

}  // namespace banditd
