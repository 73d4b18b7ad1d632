#include "client/files/retraction_list.h"

#include "client/files/csv_reader.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"

namespace banditd {

absl::Status ReadRetractionList(std::istream& input,
                                absl::FunctionRef<absl::Status(ListedRetraction)> visit) {
  CsvReader reader(input);
  RETURN_IF_ERROR(reader.FindHeaderOrList("decision_id"));
  // A column that is missing reads as empty cells.
  const size_t id = reader.Column("decision_id").value_or(SIZE_MAX);
  const size_t metric = reader.Column("metric").value_or(SIZE_MAX);
  const size_t event = reader.Column("event_id").value_or(SIZE_MAX);
  // To overlook such a column would take back more than was meant, for good.
  for (const char* name : {"event", "order", "order_id", "transaction_id"}) {
    if (event == SIZE_MAX && reader.Column(name))
      return Invalid(name,
                     "name this column event_id to retract only those events, or remove it to "
                     "retract all of each decision's");
  }
  while (true) {
    ASSIGN_OR_RETURN(const bool has_row, reader.Next());
    if (!has_row) return absl::OkStatus();
    RETURN_IF_ERROR(visit({std::string(reader.Cell(id)), std::string(reader.Cell(metric)),
                           std::string(reader.Cell(event)), reader.line_number()}));
  }
}

}  // namespace banditd
