// A report's figures in words.
#pragma once

#include <optional>
#include <string>

#include "bandit/v1/report.pb.h"
#include "server/engine/report/segments.h"

namespace banditd {

// One of two equal arms passes this at one look in twenty, as in a two-sided test at 5%.
inline constexpr double kClearProbability = 0.975;

// Sets the verdict, which is one sentence on where the experiment stands, and the leader that it
// names. `proven` says that the evidence rule named the winner, and still would.
void SetVerdict(const Definition& definition, const std::optional<Crossover>& crossover,
                bool proven, v1::Report& report);

}  // namespace banditd
