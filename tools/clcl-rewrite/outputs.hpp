#pragma once

#include "frontend/files.hpp"

#include <span>
#include <string>

namespace clcl::rewrite_tool {

struct Output {
  std::string path; ///< `-` for standard output.
  std::string text;
};

/// Whether `path` is `-`, a device or a pipe: nothing can replace it, or be put beside it.
bool is_stream(const std::string &path);

/// `path` with `ending` in place of a final `.cl`, or else after it.
std::string with_ending(const std::string &path, std::string_view ending);

/// A rule for Make or Ninja. With `phony`, a deleted header does not stop Make.
std::string depfile(const std::string &target, const std::string &main_file,
                    const frontend::Inputs &inputs, bool phony);

/// `{"version": 1, "read": [...], "absent": [...]}` with absolute paths.
std::string inputs_json(const frontend::Inputs &inputs);

/// Replaces each file atomically, and only once all have been written in full. Refuses to replace
/// an input. Throws `frontend::UsageError`.
void write_outputs(std::span<const Output> outputs, const frontend::Inputs &inputs);

} // namespace clcl::rewrite_tool
