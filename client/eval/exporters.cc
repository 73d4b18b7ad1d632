#include "client/eval/exporters.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "client/files/csv_writer.h"
#include "server/base/json_writer.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

// Formatting a time is slow, and consecutive rows often have the same one, so the last is cached.
const std::string& Rfc3339(Millis time) {
  thread_local std::pair<Millis, std::string> last{-1, ""};
  if (last.first != time)
    last = {time, absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(time),
                                   absl::UTCTimeZone())};
  return last.second;
}

void WriteDsjson(const Row& row, JsonWriter& json) {
  const int64_t chosen = std::ranges::find(row.eligible, row.arm) - row.eligible.begin();
  const int64_t arms = std::ssize(row.eligible);
  // Vowpal Wabbit needs the label before the context. Actions are numbered from 1, the chosen one
  // first.
  json.StartObject();
  json.Field("_label_cost", 0 - row.reward)
      .Field("_label_probability", row.probability)
      .Field("_label_Action", chosen + 1)
      .Field("_labelIndex", chosen);
  if (!row.shown()) json.Key("_skipLearn").Bool(true);
  json.Field("Timestamp", Rfc3339(row.time))
      .Field("Version", "1")
      .Field("EventId", row.decision_id);
  json.Key("a").StartArray();
  json.Value(chosen + 1);
  for (int64_t arm = 0; arm < arms; ++arm) {
    if (arm != chosen) json.Value(arm + 1);
  }
  json.EndArray();

  json.Key("c").StartObject();
  if (row.slot > 0) json.Field("slot", absl::StrCat(row.slot));
  json.Key("user").StartObject();
  for (const auto& feature : row.context)
    std::visit([&](auto value) { json.Field(feature.first, value); }, feature.second);
  json.EndObject();
  json.Key("_multi").StartArray();
  for (const absl::string_view arm : row.eligible) {
    json.StartObject();
    json.Key("arm").StartObject();
    json.Field("name", arm).EndObject();
    json.EndObject();
  }
  json.EndArray();
  json.EndObject();

  json.Key("p").StartArray();
  json.Value(row.probability);
  for (int64_t arm = 1; arm < arms; ++arm)
    json.Value(std::max(0.0, 1 - row.probability) / static_cast<double>(arms - 1));
  json.EndArray();
  json.EndObject();
}

}  // namespace

absl::StatusOr<int64_t> ExportCsv(RowSource& rows, std::ostream& out) {
  out << "time,decision_id,arm,probability,reward,confirmed,reason,";
  CsvWriter csv(out);
  csv.Add("eligible").Add("awaits_impression");
  if (rows.schema().has_slots) csv.Add("slot").Add("slots").Add("slate");
  for (const auto& [name, categories] : rows.schema().features) csv.Add("context." + name);
  csv.EndRow();
  int64_t count = 0;
  RETURN_IF_ERROR(rows.Read([&](const Row& row) {
    csv.Add(Rfc3339(row.time)).Add(row.decision_id).Add(row.arm).Add(row.probability);
    if (row.unscored) {
      csv.Add("");
    } else {
      csv.Add(row.reward);
    }
    csv.Add(row.confirmed ? 1.0 : 0.0).Add(row.reason);
    // An arm's name holds no control character, so tabs can separate names.
    csv.Add(absl::StrJoin(row.eligible, "\t", [](std::string* text, absl::string_view arm) {
      *text += EscapeFormula(arm);
    }));
    csv.Add(row.awaits_impression ? 1.0 : 0.0);
    if (rows.schema().has_slots)
      csv.Add(static_cast<double>(row.slot)).Add(static_cast<double>(row.slots)).Add(row.slate);
    for (const auto& feature : rows.schema().features) {
      const auto found = std::ranges::find_if(
          row.context, [&](const auto& entry) { return entry.first == feature.first; });
      std::visit([&](auto value) { csv.Add(value); },
                 found == row.context.end() ? Row::Value() : found->second);
    }
    csv.EndRow();
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

absl::StatusOr<int64_t> ExportDsjson(RowSource& rows, std::ostream& out) {
  int64_t count = 0;
  JsonWriter json;
  RETURN_IF_ERROR(rows.Read([&](const Row& row) {
    if (row.unscored) return absl::OkStatus();
    json.Clear();
    WriteDsjson(row, json);
    out << json.text() << '\n';
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

}  // namespace banditd
