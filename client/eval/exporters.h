#pragma once

#include <ostream>

#include "client/eval/rows.h"

namespace banditd {

// Each returns the number of rows written.

// Writes CSV. Text that a spreadsheet would take for a formula is prefixed with an apostrophe.
absl::StatusOr<int64_t> ExportCsv(RowSource& rows, std::ostream& out);

// Writes Vowpal Wabbit's dsjson. The decision log has only the chosen arm's probability, so the
// remainder is spread evenly over the other arms. A decision that was not shown has `_skipLearn`,
// and a SCORE that was never given has no row.
absl::StatusOr<int64_t> ExportDsjson(RowSource& rows, std::ostream& out);

}  // namespace banditd
