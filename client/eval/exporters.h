#pragma once

#include <ostream>

#include "client/eval/rows.h"

namespace banditd {

// Each returns the number of rows written.

// Text that a spreadsheet would take for a formula gets an apostrophe before it.
absl::StatusOr<int64_t> ExportCsv(RowSource& rows, std::ostream& out);

// Vowpal Wabbit's dsjson. Only the chosen arm's probability is logged, so the rest is spread
// evenly.
absl::StatusOr<int64_t> ExportDsjson(RowSource& rows, std::ostream& out);

}  // namespace banditd
