#include "server/store/tables.h"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/base/status_macros.h"

namespace banditd {
namespace {

static_assert(std::endian::native == std::endian::little);

// PostgreSQL's client holds a whole result in memory, and a checkpoint can take megabytes.
constexpr int kRowsPerPage = 256;

}  // namespace

std::string Table::Columns(int64_t version) const {
  if (version < 2) return std::string(first_columns);
  // A definition's name is repeated, so that a damaged one can still be named.
  return absl::StrCat(first_columns, name == kDefinitionsTable.name ? "ib" : "i");
}

Connection::Values Table::Covered(Connection::Values row) const {
  // The version is left out, since a newer server may change it and nothing else.
  return row.first(first_columns.size()).subspan(name == kHeadTable.name ? 1 : 0);
}

int64_t Table::ChecksumOf(Connection::Values row) const {
  return row.size() > first_columns.size() ? std::get<int64_t>(row[first_columns.size()]) : 0;
}

bool Table::Matches(int64_t checksum, Connection::Values covered) const {
  return (checksum == 0 && !all_checked) || checksum == Checksum(covered);
}

int64_t Checksum(Connection::Values values) {
  uLong crc = 0;
  for (const Connection::Value& value : values) {
    const auto* integer = std::get_if<int64_t>(&value);
    const absl::string_view bytes =
        integer != nullptr
            ? absl::string_view(reinterpret_cast<const char*>(integer), sizeof *integer)
            : std::get<absl::string_view>(value);
    // A null pointer would start the sum again.
    if (!bytes.empty())
      crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return static_cast<int64_t>(crc) + (int64_t{1} << 32);
}

absl::Status ForEachRow(Connection& connection, const Table& table, int64_t version,
                        absl::FunctionRef<absl::Status(Connection::Values)> visit) {
  const std::string columns = table.Columns(version);
  std::vector<Connection::Value> last(std::ranges::count(table.key, ',') + 1,
                                      std::numeric_limits<int64_t>::min());
  const std::string select =
      absl::StrCat("SELECT * FROM ", table.name, " WHERE (", table.key, ") > (",
                   Parameters(last.size()), ") ORDER BY ", table.key, " LIMIT ", kRowsPerPage);
  std::vector<Connection::Value> values(columns.size());
  for (int rows = kRowsPerPage; std::exchange(rows, 0) == kRowsPerPage;) {
    RETURN_IF_ERROR(connection.Query(select, last, [&](const Connection::Row& row) {
      for (int i = 0; i < std::ssize(columns); ++i)
        values[i] = columns[i] == 'i' ? Connection::Value(row.Integer(i)) : row.Bytes(i);
      ++rows;
      return visit(values);
    }));
    if (rows > 0 && std::equal(last.begin(), last.end(), values.begin()))
      return absl::DataLossError(absl::StrCat("the rows of ", table.name, " are out of order"));
    std::copy_n(values.begin(), last.size(), last.begin());
  }
  return absl::OkStatus();
}

std::string Parameters(size_t count) {
  std::string list = "$1";
  for (size_t i = 2; i <= count; ++i) absl::StrAppend(&list, ", $", i);
  return list;
}

}  // namespace banditd
