#pragma once

#include <array>
#include <cstdint>

#include "server/store/connection.h"

namespace banditd {

// A table of the store, for code that treats them all alike.
struct Table {
  // Returns a letter for each column in this format version: i for integer, or b for bytes.
  std::string Columns(int64_t version) const;
  // Returns the values that a row's checksum covers.
  Connection::Values Covered(Connection::Values row) const;
  // Returns the checksum that a row holds, or 0 if it has none.
  int64_t ChecksumOf(Connection::Values row) const;

  // Whether a row of format 2 with this checksum, and these covered values, is intact.
  bool Matches(int64_t checksum, Connection::Values covered) const;

  absl::string_view name;
  // The columns of format 1. Format 2 adds `checksum` after them.
  absl::string_view first_columns;
  // The names of the leading columns by which rows are ordered.
  absl::string_view key;
  // Whether the upgrade to format 2 gave every row a checksum. Other tables may be huge, so their
  // rows get one only when they are next written.
  bool all_checked = false;
};

inline constexpr Table kHeadTable{"banditd_head", "iib", "version", true};
inline constexpr Table kLogTable{"banditd_log", "iib", "position", true};
inline constexpr Table kDefinitionsTable{"banditd_definitions", "ib", "uid", true};
inline constexpr Table kCheckpointsTable{"banditd_checkpoints", "iib", "uid", true};
inline constexpr Table kHoursTable{"banditd_hours", "iib", "uid, hour"};
inline constexpr Table kMarksTable{"banditd_marks", "iiib", "closes, process, run"};
inline constexpr Table kAuditTable{"banditd_audit", "ibb", "sequence"};
inline constexpr std::array kTables{kHeadTable,  kLogTable,   kDefinitionsTable, kCheckpointsTable,
                                    kHoursTable, kMarksTable, kAuditTable};

// Returns the CRC-32 of the values, with each integer as eight little-endian bytes, plus 2^32. So
// it is never 0, which marks a row that was written in format 1.
int64_t Checksum(Connection::Values values);

// Visits every row in the order of the key, reading a bounded number at a time. `visit` must not
// use the connection.
absl::Status ForEachRow(Connection& connection, const Table& table, int64_t version,
                        absl::FunctionRef<absl::Status(Connection::Values)> visit);

// Returns "$1, $2" and so on, up to `count`.
std::string Parameters(size_t count);

}  // namespace banditd
