#include "client/sim/context_generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace banditd {
namespace {

bool Matches(const sim::World::Condition& condition, const google::protobuf::Value& value) {
  return value.has_string_value() ? value.string_value() == condition.is()
                                  : value.number_value() > condition.above();
}

// Draws category i with probability weights[i] / sum(weights), or uniformly without weights.
int DrawCategory(const sim::World::Feature& feature, Random& random) {
  const auto& weights = feature.weights();
  if (weights.empty()) return static_cast<int>(UniformIndex(random, feature.categories_size()));
  double remaining = Uniform(random) * std::accumulate(weights.begin(), weights.end(), 0.0);
  int category = 0;
  while (category + 1 < weights.size() && remaining >= weights[category])
    remaining -= weights[category++];
  return category;
}

}  // namespace

ContextGenerator::ContextGenerator(const Scenario& scenario, Random& random)
    : scenario_(scenario), order_(scenario.rows.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  const sim::World& world = scenario.spec.world();
  if (!world.has_viewing_time()) return;
  std::normal_distribution<double> normal;
  for (const sim::World::Arm& arm : scenario.arm_sets[0]) {
    for (int i = 0; i <= world.features_size(); ++i) weights_[arm.name()].push_back(normal(random));
  }
}

void ContextGenerator::Draw(Random& random, const std::vector<const sim::World::Arm*>& arms,
                            v1::ChooseArmRequest& request, std::vector<ArmRates>& arm_rates) {
  const auto& features = scenario_.spec.world().features();
  auto& context = *request.mutable_context();
  if (!order_.empty()) {
    if (next_row_ % order_.size() == 0) std::ranges::shuffle(order_, random);
    const LabelledRow& row = scenario_.rows[order_[next_row_++ % order_.size()]];
    for (int f = 0; f < features.size(); ++f)
      context[features[f].name()].set_number_value(row.numbers[f]);
    for (size_t a = 0; a < arms.size(); ++a)
      arm_rates[a].rate = arms[a]->name() == row.label ? 1 : 0;
    return;
  }

  std::vector<double> x{1};
  for (const sim::World::Feature& feature : features) {
    google::protobuf::Value& value = context[feature.name()];
    if (feature.categories().empty()) {
      value.set_number_value(std::lerp(feature.min(), feature.max(), Uniform(random)));
      continue;
    }
    const int category = DrawCategory(feature, random);
    value.set_string_value(feature.categories(category));
    if (!weights_.empty()) x.push_back(category);
  }
  for (size_t a = 0; a < arms.size(); ++a) {
    if (!weights_.empty()) {
      const std::vector<double>& weights = weights_.at(arms[a]->name());
      arm_rates[a].rate = std::exp(std::inner_product(x.begin(), x.end(), weights.begin(), 0.0) /
                                   static_cast<double>(x.size()));
    }
    for (const sim::World::Condition& condition : arms[a]->when()) {
      if (!Matches(condition, context.at(condition.feature()))) continue;
      if (condition.has_ctr()) arm_rates[a].rate = condition.ctr();
      if (condition.has_factor()) arm_rates[a].rate *= condition.factor();
      if (condition.has_eligible()) arm_rates[a].eligible = condition.eligible();
      if (condition.has_bid()) arm_rates[a].bid = &condition.bid();
    }
  }
  for (const sim::World::Feature& feature : features) {
    if (feature.hidden()) context.erase(feature.name());
  }
}

}  // namespace banditd
