#pragma once

#include <span>

#include "bandit/v1/report.pb.h"
#include "server/engine/definition/definition.h"

namespace banditd {

// Adds the budgets, each arm's spend and bid and why it is withheld, and the warnings about those.
// The report must have its arms. `bids` are Campaign::TypicalBids().
void AddDelivery(const Definition& definition, const Statistics& statistics, Millis now,
                 std::span<const double> bids, v1::Report& report);

}  // namespace banditd
