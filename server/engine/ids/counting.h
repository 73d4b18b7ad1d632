#pragma once

#include <optional>

#include "server/engine/ids/decision.h"
#include "server/engine/ids/ledger.h"

// What a decision's selection and its rewards add to the statistics. The server and the simulator
// both count with these.
namespace banditd {

// Returns a reward's value, or an error if the rule does not accept it. A caller may leave out the
// value of a click.
absl::StatusOr<double> RewardValue(const v1::Reward& rule, std::optional<double> reward);

// Adds a selection to the denominators of a contextual or targeted decision. A SCORE is not added
// until its reward comes, since until then its value is unknown.
void CountExposure(const Definition& definition, const Decision& decision, Statistics& delta);

// Adds a selection that its shard's counts leave out, with its exposure.
void CountSelection(const Definition& definition, const Decision& decision, Statistics& delta);

// Adds to `delta` the first report that a decision was shown.
void CountImpression(const Definition& definition, const Decision& decision, Statistics& delta);

// Adds to `delta` that a decision's tally for a metric, or for kReward, went from `before` to
// `after` at `now`. If it lost events, they count as retracted.
void CountChange(const Definition& definition, const Decision& decision, int metric,
                 const Tally& before, const Tally& after, Millis now, Statistics& delta);

}  // namespace banditd
