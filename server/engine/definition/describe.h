// An experiment's settings in words. Their defaults must have been filled in.
#pragma once

#include <string>
#include <vector>

#include "bandit/v1/experiment.pb.h"
#include "server/base/v1.h"

namespace banditd {

std::string DescribePolicy(const v1::Policy& policy);
std::string DescribeReward(const v1::Reward& reward);
std::string DescribeMetric(const v1::Metric& metric);
// These two are empty if there is none.
std::string DescribeHoldout(const v1::Holdout& holdout);
std::string DescribePrior(const v1::Arm& arm);
// Gives its group, stored bid, dates and frequency cap. It is empty if it has none.
std::string DescribeDelivery(const v1::Arm& arm);
// The first says what a budget limits, such as "group acme, spend a day".
std::string NameBudget(const v1::Budget& budget);
std::string DescribeBudget(const v1::Budget& budget);
std::string DescribeStopping(const v1::Experiment& experiment);

// Returns one line for each setting that differs. Payloads are not spelt out.
std::vector<std::string> Differences(const v1::Experiment& before, const v1::Experiment& after);

}  // namespace banditd
