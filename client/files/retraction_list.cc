#include "client/files/retraction_list.h"

#include "client/files/csv_reader.h"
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
  while (true) {
    ASSIGN_OR_RETURN(const bool has_row, reader.Next());
    if (!has_row) return absl::OkStatus();
    RETURN_IF_ERROR(visit({std::string(reader.Cell(id)), std::string(reader.Cell(metric)),
                           std::string(reader.Cell(event)), reader.line_number()}));
  }
}

}  // namespace banditd
