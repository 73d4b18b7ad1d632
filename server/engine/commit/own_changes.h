// What an experiment does by its own rules. Each such event enters the list of changes once, on
// whichever replica commits it.
#pragma once

#include "server/engine/commit/transaction.h"

namespace banditd {

// Writes the stop, or the final winner, that is due. Returns the definition that then holds.
absl::StatusOr<DefinitionPtr> WriteTransition(Transaction& transaction,
                                              const ExperimentPtr& experiment);

// Records the budgets that `grants` marks as used up.
absl::Status RecordUsedUpBudgets(Transaction& transaction, const Definition& definition,
                                 const DeliverySums& grants);

}  // namespace banditd
