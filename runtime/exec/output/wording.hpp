// Numbers, tables and users' text, as they are shown on a terminal.
#pragma once

#include "exec/system/threads.hpp"

#include <string>
#include <vector>

namespace clcl::exec {

/// `text` with a question mark for each control character or invalid byte. If it has more than
/// `width` characters it loses its middle, since generated names tend to differ at the end.
std::string printable(std::string_view text, std::size_t width = SIZE_MAX);

/// Such as "1 launch" and "2 launches".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);
/// A size to three digits, with its unit.
std::string bytes_text(std::uint64_t bytes);
/// A duration to three digits, with its unit.
std::string time_text(Time time);

struct TableRow {
  std::vector<std::string> cells; ///< The first is set left, the last as it comes, the rest right.
  std::vector<std::string> notes = {}; ///< Each gets a line below the row.
};

/// An indented table. All rows must have the same number of cells.
std::string aligned(const std::vector<TableRow> &rows);

} // namespace clcl::exec
