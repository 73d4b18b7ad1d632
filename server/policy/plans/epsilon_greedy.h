// Epsilon-greedy (Sutton and Barto, "Reinforcement Learning: An Introduction", chapter 2). Among
// the eligible arms, a leader is one with the highest mean times bid, and
//   probability = epsilon / arms + (is_leader ? (1 - epsilon) / leaders : 0)
// Its weak cases are that it explores hopeless arms as much as close ones, and that it never
// forgets, so it is slow to drop an arm whose rate declines.
#pragma once

#include <memory>
#include <optional>

#include "server/policy/plan.h"

namespace banditd {

// The plan refers to the input's experiment, which must outlive it.
std::unique_ptr<Plan> PlanEpsilonGreedy(const PolicyInput& input);

}  // namespace banditd
