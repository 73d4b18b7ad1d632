#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "bandit/v1/allocator.pb.h"
#include "server/engine/delivery/eligible_arms.h"
#include "server/engine/ids/decision.h"
#include "server/engine/ids/visitor.h"

namespace banditd {

// What one request was given, or one of its slots.
struct Placement {
  bool has_arm() const { return decision.arm != kNoArm; }

  void SetArm(int arm, double arm_probability, v1::ChooseArmResponse::Reason arm_reason) {
    decision.arm = arm;
    probability = arm_probability;
    reason = arm_reason;
  }

  double probability = 0;
  v1::ChooseArmResponse::Reason reason = v1::ChooseArmResponse::NO_ELIGIBLE_ARM;
  EligibleArms eligible;
  // Its process and counter are left for the caller to fill in.
  Decision decision;
};

// A request with `slots` has no arm of its own.
struct Answer : Placement {
  std::span<Placement> slots() { return std::span(slot_storage).first(filled_slots); }

  // It is not OK if the request was refused.
  absl::Status status;
  // It is false for a preview, and for a returning visitor who gets the same id again. Nothing has
  // then been counted.
  bool is_decision = true;
  size_t filled_slots = 0;
  std::vector<Placement> slot_storage;
  // If this is set, the visitor is to be sealed into the response. A sticky decision's id is left
  // for the caller to fill in.
  bool has_visitor = false;
  Visitor visitor;
};

}  // namespace banditd
