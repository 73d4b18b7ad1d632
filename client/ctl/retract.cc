#include <filesystem>
#include <fstream>
#include <sstream>

#include "client/ctl/command.h"
#include "client/ctl/retractor.h"
#include "client/ctl/session.h"
#include "client/ctl/table.h"
#include "server/base/invalid.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"

namespace banditd {
namespace {

struct RetractFlags {
  std::vector<std::string> ids;
  std::string file;
  std::string metric;
  std::string event_id;
};

absl::StatusOr<std::unique_ptr<std::istream>> Open(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file) return Invalid(path, std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) return Invalid(path, "is a folder");
  if (file.tellg() == 0) return std::make_unique<std::ifstream>(std::move(file));
  // The list is read twice, which a pipe does not allow.
  auto copy = std::make_unique<std::stringstream>();
  *copy << file.rdbuf();
  return copy;
}

absl::Status Print(const Retractor::Counts& counts, const Session& session) {
  google::protobuf::Struct json;
  Table table;
  for (const auto& [name, count] : counts) {
    (*json.mutable_fields())[name].set_number_value(static_cast<double>(count));
    table.push_back({name, FormatCount(count)});
  }
  return session.Print(json, Render(table, "lr"));
}

absl::Status Retract(const RetractFlags& flags, Session& session) {
  if (flags.ids.empty() == flags.file.empty())
    return absl::InvalidArgumentError("retract needs decision ids, or else -f FILE");
  std::error_code no_such_file;
  if (!flags.ids.empty() &&
      (flags.ids[0] == "-" || std::filesystem::exists(flags.ids[0], no_such_file)))
    return Invalid(flags.ids[0], "is a file, so put -f before it");
  auto total = std::ssize(flags.ids);
  std::unique_ptr<std::istream> input;
  if (!flags.file.empty()) {
    ASSIGN_OR_RETURN(input, Open(flags.file));
    // A malformed file is refused before anything is retracted.
    const absl::Status status = ReadRetractionList(*input, [&](const ListedRetraction&) {
      ++total;
      return absl::OkStatus();
    });
    if (!status.ok()) return Invalid(flags.file, status.message());
  }
  // An empty batch finds out at once whether a server is there and accepts the credentials.
  RETURN_IF_ERROR(
      session.Call<v1::BatchRetractRewardResponse>(v1::BatchRetractRewardRequest()).status());

  ASSIGN_OR_RETURN(const Endpoint endpoint, session.endpoint());
  Retractor retractor(endpoint, total);
  const auto add = [&](ListedRetraction item) {
    if (item.metric.empty()) item.metric = flags.metric;
    if (item.event_id.empty()) item.event_id = flags.event_id;
    retractor.Add(std::move(item));
    return absl::OkStatus();
  };
  for (const std::string& id : flags.ids) RETURN_IF_ERROR(add({id}));
  if (input != nullptr) RETURN_IF_ERROR(ReadRetractionList(*input, add));
  const auto [counts, status] = retractor.Finish();
  RETURN_IF_ERROR(Print(counts, session));
  return status;
}

}  // namespace

void AddRetract(Command root) {
  const auto flags = std::make_shared<RetractFlags>();
  root.Add("retract", "Take back rewards, such as invalid clicks; it is safe to run again",
           "  banditctl retract DECISION_ID\n"
           "  banditctl retract DECISION_ID --metric purchase --event-id order-1042\n"
           "  banditctl retract -f invalid-clicks.csv")
      .Optional("DECISION_ID", flags->ids, "As `choose` printed it")
      .Option("-f,--file", "FILE", flags->file,
              "An id on each line, or CSV with the column decision_id and perhaps metric and "
              "event_id; - is standard input")
      .Option("--metric", "NAME", flags->metric, "Take back this metric, and not the reward")
      .Option("--event-id", "TEXT", flags->event_id, "Take back only this event")
      .Run([flags](Session& session) { return Retract(*flags, session); });
}

}  // namespace banditd
