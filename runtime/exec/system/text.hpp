// Small helpers for lists in strings and for whole files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::exec {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The parts of `text` between separators, without surrounding white space and empty ones.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string> &parts, std::string_view separator);

/// `text` as a whole decimal number, if it is one.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// The file's bytes, or nothing if it cannot be read; `errno` then says why.
std::optional<std::string> read_file(const std::filesystem::path &path);

/// Replaces the file, so that readers see the old or the new contents and never a part. Something
/// else than a plain file, such as a pipe or a link, is written through. Throws `Error`.
void write_file(const std::filesystem::path &path, std::string_view contents);

/// The value of an environment variable. It is empty if that is not set, and in a set-user-ID
/// program, which a registered ICD reaches too and whose caller must not choose its libraries.
std::string environment(const char *name);

} // namespace clcl::exec
