// Worlds that each have one trait of real ad traffic that can mislead a policy.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/sim/world.h"

namespace banditd {

struct TrafficCase {
  std::string name;
  // A scenario in YAML, without its outer braces.
  std::string scenario;
};

// Forty arms, each aimed at one to four of eight hidden audiences whose base rates differ. Each is
// eligible for 70% of its audiences' requests, so hardly two requests have the same eligible arms.
inline std::string Audiences() {
  constexpr std::array kBaseRates{0.013, 0.012, 0.024, 0.0036, 0.006, 0.005, 0.0025, 0.011};
  Random random = SeededRandom(1, 0, 0);
  std::string arms;
  for (int arm = 0; arm < 40; ++arm) {
    const double quality = std::exp(0.3 * std::normal_distribution<double>()(random));
    std::array audiences{0, 1, 2, 3, 4, 5, 6, 7};
    std::ranges::shuffle(audiences, random);
    absl::StrAppend(&arms, "{name: ad", arm, ", ctr: 0, eligible: 0, when: [");
    for (size_t i = 0, count = 1 + UniformIndex(random, 4); i < count; ++i) {
      absl::StrAppend(&arms, "{feature: audience, is: s", audiences[i],
                      ", eligible: 0.7, ctr: ", quality * kBaseRates[audiences[i]], "}, ");
    }
    arms += "]}, ";
  }
  return absl::StrCat(
      "decisions: 400000, hide_features: true, world: {features: [{name: audience, "
      "categories: [s0, s1, s2, s3, s4, s5, s6, s7]}], arms: [",
      arms, "]}");
}

inline std::vector<TrafficCase> TrafficCases() {
  return {
      {"audiences", Audiences()},
      // The best arm records no click for a ninth of the run.
      {"broken tracking", R"(decisions: 135000, world: {
          arms: [{name: A, ctr: 0.05}, {name: B, ctr: 0.03}, {name: C, ctr: 0.02}],
          changes: [{at: 0.148, arm: A, ctr: 0}, {at: 0.259, arm: A, ctr: 0.05}]})"},
      // An arm that lost early becomes the best.
      {"comeback", R"(decisions: 1000000, duration: 7d, world: {
          arms: [{name: A, ctr: 0.01}, {name: B, ctr: 0.005}, {name: C, ctr: 0.007}],
          changes: [{at: 0.3, arm: B, ctr: 0.02}]})"},
      // The leader wears out in an experiment that has a feature.
      {"context wear-out", R"(decisions: 600000, duration: 7d, world: {
          features: [{name: device, categories: [phone, desktop]}],
          arms: [{name: A, ctr: 0.02}, {name: B, ctr: 0.015}, {name: C, ctr: 0.012}],
          changes: [{at: 0.5, arm: A, ctr: 0.008}]})"},
      // Rare runs stay on the worse arm for very long, so it takes thousands of runs to measure.
      {"long pair", R"(decisions: 2000000, world: {
          arms: [{name: A, ctr: 0.01}, {name: B, ctr: 0.012}]})"},
      // The highest bid has the lowest rate, and is not the best.
      {"low bids", R"(decisions: 100000,
          experiment: {arms: [{name: A, bid: 5}, {name: B, bid: 1}, {name: C, bid: 0.2}]},
          world: {arms: [{name: A, ctr: 0.002}, {name: B, ctr: 0.015}, {name: C, ctr: 0.05}]})"},
      {"rare large sales", R"(decisions: 500000, world: {
          arms: [{name: A, ctr: 0.02, revenue: {min: 1, max: 3}},
                 {name: B, ctr: 0.0005, revenue: {min: 100, max: 200}}]})"},
      // The reward's range allows refunds, though none comes.
      {"refunds allowed", R"(decisions: 200000, experiment: {reward: {kind: REVENUE, min: -100}},
          world: {arms: [{name: A, ctr: 0.01, revenue: {min: 1, max: 3}},
                         {name: B, ctr: 0.015, revenue: {min: 1, max: 3}}]})"},
      // In these two, the better arm's rewards take longer to come.
      {"slow best", R"(decisions: 400000, duration: 6h, world: {
          arms: [{name: A, ctr: 0.01, click_delay_mean: 1m},
                 {name: B, ctr: 0.013, click_delay_mean: 1h}]})"},
      {"slower best", R"(decisions: 400000, duration: 12h, world: {
          arms: [{name: A, ctr: 0.01, click_delay_mean: 15m},
                 {name: B, ctr: 0.012, click_delay_mean: 1h}]})"},
      // A wins on the only placement where both may run, and also runs alone on a poor one.
      {"targeted", R"(decisions: 300000, hide_features: true, world: {
          features: [{name: placement, categories: [top, side]}],
          arms: [{name: A, ctr: 0.005, when: [{feature: placement, is: top, ctr: 0.03}]},
                 {name: B, ctr: 0.004, eligible: 0,
                  when: [{feature: placement, is: top, ctr: 0.024, eligible: 1}]}]})"}};
}

}  // namespace banditd
