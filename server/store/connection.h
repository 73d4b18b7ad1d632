#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/engine/commit/store.h"

namespace banditd {

// The minimal database interface that the store needs. Statements are in the SQL that SQLite and
// PostgreSQL share, and their parameters $1, $2... must first appear in that order. Not
// thread-safe.
class Connection {
 public:
  // A BIGINT or a BYTEA.
  using Value = std::variant<int64_t, absl::string_view>;
  using Values = absl::Span<const Value>;

  // A result row, which is valid only while it is being visited. NULL reads as 0 or as empty.
  class Row {
   public:
    virtual ~Row() = default;
    virtual int64_t Integer(int column) const = 0;
    virtual absl::string_view Bytes(int column) const = 0;
  };
  using Visitor = absl::FunctionRef<absl::Status(const Row&)>;

  // Where the two databases differ.
  struct Dialect {
    // A query that counts the tables named banditd_head.
    const char* count_heads;
    // The type of a primary key that is one integer.
    const char* integer_key;
    // An expression for the database server's time in milliseconds, or 0 if it is this process.
    const char* time;
    // A query that gives "ok" or else lists the faults in the database's own structures, or null.
    const char* check_integrity = nullptr;
    // Whether it compresses large values unless it is told not to.
    bool compresses = false;
  };

  virtual ~Connection() = default;

  virtual Dialect dialect() const = 0;

  // These behave as in Store. Rollback() does nothing outside a transaction.
  virtual absl::Status Begin(Store::Access access) = 0;
  virtual absl::Status Commit() = 0;
  virtual void Rollback() = 0;

  // Executes a statement that returns no rows. A failure may be reported by a later call, and by
  // Commit() at the latest.
  virtual absl::Status Execute(absl::string_view sql, Values values) = 0;
  absl::Status Execute(absl::string_view sql) { return Execute(sql, {}); }
  // Executes a statement, and visits each row that it returns.
  virtual absl::Status Query(absl::string_view sql, Values values, Visitor visit) = 0;

  // Returns the first column of a query that has one row.
  absl::StatusOr<int64_t> QueryInteger(absl::string_view sql, Values values = {}) {
    int64_t result = 0;
    absl::Status status = Query(sql, values, [&](const Row& row) {
      result = row.Integer(0);
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    return result;
  }
};

}  // namespace banditd
