#include "server/engine/commit/own_changes.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/definition/describe.h"

namespace banditd {
namespace {

std::string DescribeTransition(const Definition& before, const Definition& after) {
  const std::string winner = Quote(after.experiment().winner());
  if (before.state() == v1::Experiment::STOPPED)
    return absl::StrCat("the last rewards are in, and the winner is ", winner);
  if (after.record().winner_proven()) return absl::StrCat("the evidence rule proved ", winner);
  return absl::StrCat("epsilon fell below ", after.experiment().stopping().epsilon_below(),
                      " after ", FormatCount(after.stop_after_decisions()), " decisions");
}

}  // namespace

absl::StatusOr<DefinitionPtr> WriteTransition(Transaction& transaction,
                                              const ExperimentPtr& experiment) {
  DefinitionPtr current = experiment->definition();
  DefinitionPtr next = experiment->NextDefinition(transaction.now());
  if (next == nullptr) return current;
  // The counts are collected after the transition is found, so that every decision which led to a
  // stop is committed with it.
  transaction.Collect(experiment);
  RETURN_IF_ERROR(transaction.WriteDefinition(*next));
  RETURN_IF_ERROR(transaction.RecordChange(
      std::nullopt, current->state() == v1::Experiment::STOPPED ? "winner" : "stop",
      next->experiment().name(), DescribeTransition(*current, *next)));
  return next;
}

absl::Status RecordUsedUpBudgets(Transaction& transaction, const Definition& definition,
                                 const DeliverySums& grants) {
  const std::span<const Campaign::Budget> budgets = definition.campaign().budgets();
  std::vector<std::string> used_up;
  for (const auto& [key, account] : grants.accounts) {
    if (account.used_up_at == 0) continue;
    const auto index =
        std::ranges::find(budgets, key.first, &Campaign::Budget::id) - budgets.begin();
    const v1::Budget& budget = definition.experiment().budgets(static_cast<int>(index));
    used_up.push_back(absl::StrCat(NameBudget(budget), ": ", DescribeBudget(budget)));
  }
  if (used_up.empty()) return absl::OkStatus();
  return transaction.RecordChange(std::nullopt, "budget-used-up", definition.experiment().name(),
                                  absl::StrJoin(used_up, "; "));
}

}  // namespace banditd
