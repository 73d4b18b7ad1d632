#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "server/engine/records.pb.h"
#include "server/policy/plan.h"

namespace banditd {

Millis ToMillis(const google::protobuf::Duration& duration);
Millis ToMillis(const google::protobuf::Timestamp& time);

// What operators have said about an experiment, indexed for serving. Immutable.
class Definition {
 public:
  explicit Definition(stored::Definition record);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;

  const stored::Definition& record() const { return record_; }
  const v1::Experiment& experiment() const { return record_.experiment(); }
  uint64_t uid() const { return record_.uid(); }
  Millis window() const { return window_; }
  // Whether a plan takes more than a few milliseconds to make.
  bool plans_slowly() const { return plans_slowly_; }
  bool contextual() const { return !experiment().features().empty(); }

  // Arm numbers are below this.
  int arms() const { return static_cast<int>(arms_.size()); }
  const v1::Arm& arm(int number) const { return *arms_[number]; }
  // Ascending.
  const std::vector<int>& active() const { return active_; }
  // The number of an active arm, or kNoArm.
  int FindActive(absl::string_view name) const;
  // The first active arm that is listed, or kNoArm.
  int fallback() const { return fallback_; }
  // The most that an active arm's name and payload, and the features in an id, take.
  size_t largest_arm_bytes() const { return largest_arm_bytes_; }

  Situation Describe(const Statistics& statistics, Millis now) const {
    return {experiment(), statistics, active_, arms(), now, record_.evidence_round()};
  }

 private:
  const stored::Definition record_;
  const Millis window_;
  std::vector<const v1::Arm*> arms_;
  std::vector<int> active_;
  absl::flat_hash_map<absl::string_view, int> active_by_name_;
  bool plans_slowly_ = false;
  int fallback_ = kNoArm;
  size_t largest_arm_bytes_ = 0;
};

using DefinitionPtr = std::shared_ptr<const Definition>;

}  // namespace banditd
