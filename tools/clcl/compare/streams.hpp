// What the runs printed. It may be binary, and larger than memory.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace clcl::compare {

/// A line of standard output that differs under clcl. The texts are short and printable.
struct LineDifference {
  std::size_t line; ///< From 1.
  std::string plain, clcl;
};

struct Agreement {
  std::uint64_t bytes = 0; ///< Of the first plain run's output.
  /// The lines in which plain runs differ from each other, as those with times do.
  std::size_t varying_lines = 0;
  /// The other lines in which a run under clcl differs, and the first few of them.
  std::size_t differing_lines = 0;
  std::vector<LineDifference> examples;
  /// Whether every run under clcl printed the first plain run's lines, in any order.
  bool same_lines = true;

  /// Whether all runs printed the same bytes.
  bool identical() const { return varying_lines == 0 && differing_lines == 0; }
};

/// Compares the standard output of every run, line by line, with that of the first.
class OutputComparison {
public:
  /// The first output is moved to `reference`.
  explicit OutputComparison(std::filesystem::path reference) : reference_(std::move(reference)) {}

  /// The first must be plain.
  void add(const std::filesystem::path &output, bool plain);
  Agreement agreement() const;

private:
  std::filesystem::path reference_;
  std::uint64_t bytes_ = 0;
  std::vector<bool> varies_, differs_; ///< By line.
  std::map<std::size_t, LineDifference> examples_;
  bool same_lines_ = true;
};

/// The last few lines of a file, shortened and printable.
std::vector<std::string> last_lines(const std::filesystem::path &file);

/// Adds the first few of clcl's warnings in a file to `warnings`, unless they are there.
void collect_warnings(const std::filesystem::path &file, std::vector<std::string> &warnings);

} // namespace clcl::compare
