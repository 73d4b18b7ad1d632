#include "client/eval/exporters.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "server/engine/json_writer.h"
#include "server/engine/status_macros.h"

namespace banditd {
namespace {

void AppendInert(absl::string_view text, std::string& out) {
  if (!text.empty() && absl::StrContains("=+-@\t\r", text[0])) out += '\'';
  out.append(text.data(), text.size());
}

// Adds a cell and the comma after it.
void AddCell(absl::string_view text, std::string& line) {
  const bool quoted = text.find_first_of(",;\"\t\r\n") != absl::string_view::npos;
  if (quoted) line += '"';
  quoted ? AppendInert(absl::StrReplaceAll(text, {{"\"", "\"\""}}), line) : AppendInert(text, line);
  line += quoted ? "\"," : ",";
}

void AddCell(double number, std::string& line) {
  std::array<char, 32> digits{};
  line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr)
      .push_back(',');
}

// Formatting a time is slow, and rows come in runs of the same one.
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
      .Field("_labelIndex", chosen)
      .Field("Timestamp", Rfc3339(row.time))
      .Field("Version", "1")
      .Field("EventId", row.decision_id);
  json.Key("a").StartArray();
  json.Value(chosen + 1);
  for (int64_t arm = 0; arm < arms; ++arm) {
    if (arm != chosen) json.Value(arm + 1);
  }
  json.EndArray();

  json.Key("c").StartObject();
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
  std::string line = "time,decision_id,arm,probability,reward,confirmed,reason,eligible,";
  for (const auto& [name, categories] : rows.survey().features) AddCell("context." + name, line);
  line.back() = '\n';
  out << line;
  int64_t count = 0;
  std::string eligible;
  RETURN_IF_ERROR(rows.Read([&](const Row& row) {
    line.clear();
    AddCell(Rfc3339(row.time), line);
    AddCell(row.decision_id, line);
    AddCell(row.arm, line);
    for (const double number : {row.probability, row.reward, row.confirmed ? 1.0 : 0.0})
      AddCell(number, line);
    AddCell(row.reason, line);
    // An arm's name holds no control character, so tabs can part them.
    eligible.clear();
    for (const absl::string_view arm : row.eligible)
      AppendInert(arm, eligible.append(eligible.empty() ? "" : "\t"));
    AddCell(eligible, line);
    for (const auto& feature : rows.survey().features) {
      const auto found = std::ranges::find_if(
          row.context, [&](const auto& entry) { return entry.first == feature.first; });
      std::visit([&](auto value) { AddCell(value, line); },
                 found == row.context.end() ? Row::Value() : found->second);
    }
    line.back() = '\n';
    out << line;
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

absl::StatusOr<int64_t> ExportDsjson(RowSource& rows, std::ostream& out) {
  int64_t count = 0;
  JsonWriter json;
  RETURN_IF_ERROR(rows.Read([&](const Row& row) {
    json.Clear();
    WriteDsjson(row, json);
    out << json.text() << '\n';
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

}  // namespace banditd
