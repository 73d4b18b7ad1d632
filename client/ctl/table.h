#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace banditd {

using Table = std::vector<std::vector<std::string>>;

// Aligns the rows in columns. `alignment` has an 'l' or an 'r' for each column. Control characters
// in a cell are escaped, so that a user's text cannot control the terminal.
std::string Render(const Table& rows, const std::string& alignment);

// Removes a column if it has nothing below its heading.
void DropEmptyColumn(ptrdiff_t column, Table& table);

}  // namespace banditd
