#include "server/store/check.h"

#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "bandit/v1/experiments.pb.h"
#include "server/base/status_macros.h"
#include "server/base/text.h"
#include "server/engine/commit/dedup_cache.h"
#include "server/engine/commit/totals.h"
#include "server/engine/definition/decode_definition.h"
#include "server/engine/definition/validation.h"
#include "server/engine/ids/keyring.h"
#include "server/engine/serving/counts.h"
#include "server/engine/serving/statistics_codec.h"
#include "server/store/schema.h"
#include "server/store/tables.h"

namespace banditd {
namespace {

// A row, with its columns in the order of schema.cc.
struct CheckedRow {
  int64_t Integer(int column) const { return std::get<int64_t>(values[column]); }
  absl::string_view Bytes(int column) const { return std::get<absl::string_view>(values[column]); }
  bool Parse(int column, google::protobuf::Message& message) const {
    return intact &&
           message.ParseFromArray(Bytes(column).data(), static_cast<int>(Bytes(column).size()));
  }

  Connection::Values values;
  // Whether its checksum, if it has one, is right.
  bool intact;
};

class Checker {
 public:
  Checker(Connection& connection, int64_t version,
          absl::FunctionRef<void(const std::string&)> report)
      : connection_(connection), report_(report), summary_{.version = version} {}

  absl::StatusOr<CheckSummary> CheckAll() && {
    if (const char* query = connection_.dialect().check_integrity) {
      RETURN_IF_ERROR(connection_.Query(query, {}, [&](const Connection::Row& row) {
        if (row.Bytes(0) != "ok") Fault("the database file: ", Quote(row.Bytes(0)));
        return absl::OkStatus();
      }));
    }
    RETURN_IF_ERROR(CheckTable(kHeadTable, &Checker::CheckHead));
    RETURN_IF_ERROR(CheckTable(kDefinitionsTable, &Checker::CheckDefinition));
    RETURN_IF_ERROR(CheckTable(kLogTable, &Checker::CheckLogEntry));
    if (!last_position_) Fault("the commit log is empty");
    RETURN_IF_ERROR(CheckTable(kCheckpointsTable, &Checker::CheckCheckpoint));
    for (const auto& [uid, known] : known_) {
      if (summary_.version >= 2 && !known.has_checkpoint) SetAside(known, "statistics are missing");
    }
    RETURN_IF_ERROR(CheckTable(kHoursTable, &Checker::CheckHour));
    RETURN_IF_ERROR(CheckTable(kMarksTable, &Checker::CheckBitmap));
    RETURN_IF_ERROR(CheckTable(kAuditTable, &Checker::CheckChange));
    return summary_;
  }

 private:
  struct Known {
    std::string name;
    StatisticsBounds bounds;
    bool has_checkpoint = false;
  };

  template <typename... Parts>
  void Fault(const Parts&... parts) {
    ++summary_.faults;
    report_(absl::StrCat(parts...));
  }

  void SetAside(const Known& experiment, const char* why) {
    Fault("experiment ", Quote(experiment.name), ": its ", why,
          ", so a server that starts sets it aside");
  }

  absl::Status CheckTable(const Table& table, void (Checker::*check)(const CheckedRow&)) {
    return ForEachRow(connection_, table, summary_.version, [&](Connection::Values values) {
      const int64_t checksum = table.ChecksumOf(values);
      ++summary_.rows;
      if (checksum == 0 && (summary_.version < 2 || !table.all_checked))
        ++summary_.rows_without_checksum;
      (this->*check)(
          {values, summary_.version < 2 || table.Matches(checksum, table.Covered(values))});
      return absl::OkStatus();
    });
  }

  void CheckHead(const CheckedRow& row) {
    if (!row.intact || !DecodeKeys(std::string(row.Bytes(2))).ok())
      Fault("the keys of decision ids are damaged, so no server can start");
  }

  void CheckDefinition(const CheckedRow& row) {
    ++summary_.experiments;
    const auto uid = static_cast<uint64_t>(row.Integer(0));
    const DefinitionPtr definition = DecodeDefinition(row.Bytes(1)).value_or(nullptr);
    Known& known = known_[uid];
    if (row.intact && definition != nullptr && definition->uid() == uid) {
      known = {definition->experiment().name(), StatisticsBounds::Of(*definition)};
      return;
    }
    if (summary_.version >= 2) known.name = std::string(row.Bytes(3));
    if (!IsName(known.name)) known.name = NameOfUnnamed(uid);
    SetAside(known, "definition is damaged");
  }

  bool IsSound(const stored::Record& record) const {
    for (const stored::Record::Mutation& mutation : record.mutations()) {
      const auto known = known_.find(mutation.uid());
      StatisticsBounds bounds = known == known_.end() ? StatisticsBounds() : known->second.bounds;
      bounds.is_delta = true;
      Statistics counted;
      if (!AddTraffic({mutation.counts().data(), static_cast<size_t>(mutation.counts_size())},
                      nullptr, counted)
               .ok() ||
          !DecodeStatistics(EncodeStatistics(counted), bounds).ok() ||
          !DecodeStatistics(mutation.delta(), bounds).ok())
        return false;
    }
    return std::ranges::all_of(record.new_bits(), [](const stored::DedupBitmap& bitmap) {
      DedupBitmap words;
      return DecodeBitmap(bitmap, /*is_older=*/false, words);
    });
  }

  void CheckLogEntry(const CheckedRow& row) {
    const int64_t position = row.Integer(0);
    if (const auto last = std::exchange(last_position_, position); last && *last + 1 != position)
      Fault("the commit log lacks the records from position ", *last + 1, " to ", position - 1);
    if (stored::Record record; !row.Parse(2, record) || !IsSound(record))
      Fault("the commit log's record at position ", position,
            " is damaged, so no server can start");
  }

  // Returns null, after reporting it, if the row's experiment has no definition.
  Known* OwnerOf(const CheckedRow& row, const Table& table) {
    const auto found = known_.find(static_cast<uint64_t>(row.Integer(0)));
    if (found != known_.end()) return &found->second;
    Fault("a row of ", table.name, " has the uid ", row.Integer(0),
          ", which no experiment has; servers ignore it, and you may delete it");
    return nullptr;
  }

  void CheckCheckpoint(const CheckedRow& row) {
    Known* owner = OwnerOf(row, kCheckpointsTable);
    if (owner == nullptr) return;
    owner->has_checkpoint = true;
    if (!row.intact || !DecodeStatistics(row.Bytes(2), owner->bounds).ok())
      SetAside(*owner, "statistics are damaged");
  }

  void CheckHour(const CheckedRow& row) {
    const Known* owner = OwnerOf(row, kHoursTable);
    if (owner != nullptr && (!row.intact || !DecodeStatistics(row.Bytes(2), owner->bounds).ok())) {
      Fault("experiment ", Quote(owner->name), ": its totals for the hour from ",
            FormatHour(row.Integer(1)), " are damaged");
    }
  }

  void CheckBitmap(const CheckedRow& row) {
    stored::DedupBitmap bitmap;
    DedupBitmap words;
    if (row.Parse(3, bitmap) && DecodeBitmap(bitmap, /*is_older=*/false, words)) return;
    // A bitmap repeats its key, so the checksum can show that only the row's copy is wrong.
    if (bitmap.ParseFromString(std::string(row.Bytes(3))) &&
        kMarksTable.ChecksumOf(row.values) ==
            Checksum({bitmap.closes(), bitmap.process(), bitmap.number(), row.Bytes(3)}) &&
        !row.intact) {
      return Fault(
          "a dedup bitmap is under the wrong key, so a retried reward may count twice; in "
          "banditd_marks, set closes = ",
          bitmap.closes(), ", process = ", bitmap.process(), ", run = ", bitmap.number(),
          " where checksum = ", kMarksTable.ChecksumOf(row.values));
    }
    Fault("a dedup bitmap is damaged, so the rewards of up to ", FormatCount(kDecisionsPerBitmap),
          " decisions are refused; it is erased by ",
          FormatHour((row.Integer(0) + kDefaultRetractFor) / kHour + 1));
  }

  void CheckChange(const CheckedRow& row) {
    if (v1::Change change; !row.Parse(2, change))
      Fault("the record of operators' change number ", row.Integer(0), " is damaged");
  }

  Connection& connection_;
  const absl::FunctionRef<void(const std::string&)> report_;
  CheckSummary summary_;
  absl::flat_hash_map<uint64_t, Known> known_;
  std::optional<int64_t> last_position_;
};

}  // namespace

absl::StatusOr<CheckSummary> CheckStore(Connection& connection,
                                        absl::FunctionRef<void(const std::string&)> report) {
  const absl::Cleanup rollback = [&] { connection.Rollback(); };
  ASSIGN_OR_RETURN(const int64_t version, BeginReadingStore(connection));
  return Checker(connection, version, report).CheckAll();
}

}  // namespace banditd
