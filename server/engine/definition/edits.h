// How a definition may change: pure functions from one definition to the next.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "google/protobuf/field_mask.pb.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// How far an experiment has got at the moment of an edit.
struct Progress {
  Millis now = 0;
  // The decisions made while running.
  int64_t n = 0;
  // The time of the first of them.
  std::optional<Millis> started;

  // Whether the stopping rule's `min_duration` is over.
  bool MayStop(const v1::Stopping& stopping) const;
};

absl::StatusOr<DefinitionPtr> Create(const v1::Experiment& wanted, uint64_t uid, Millis now);

absl::StatusOr<DefinitionPtr> Update(const Definition& current, const v1::Experiment& wanted,
                                     const google::protobuf::FieldMask& mask,
                                     const Progress& progress);

DefinitionPtr Pause(const Definition& current, Millis now);

absl::StatusOr<DefinitionPtr> Resume(const Definition& current, const Progress& progress);

enum class NamedBy { kOperator, kLastRewards, kEvidenceRule };

// With an empty `winner`, the winner is chosen once the last window has closed.
absl::StatusOr<DefinitionPtr> Stop(const Definition& current, absl::string_view winner, Millis now,
                                   NamedBy named_by = NamedBy::kOperator);

// Marks the decisions up to `now` as forgotten: those of one arm, or of all for kNoArm. The
// same commit must reset the statistics.
DefinitionPtr Reset(const Definition& current, int arm, Millis now);

// Returns ABORTED unless `etag` is empty or the experiment's.
absl::Status CheckEtag(const Definition& current, absl::string_view etag);

}  // namespace banditd
