#include "clcl/compare/streams.hpp"

#include "exec/output/wording.hpp"
#include "exec/system/descriptor.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <sys/mman.h>

namespace clcl::compare {
namespace {

constexpr std::size_t shown_examples = 3, kept_examples = 1000;
constexpr std::size_t shown_lines = 5, widest_line = 200, widest_excerpt = 70;

/// A file's bytes, which are read as they are looked at.
class MappedFile {
public:
  explicit MappedFile(const std::filesystem::path &path) : size_(file_size(path)) {
    if (size_ == 0) return;
    const exec::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    data_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    if (data_ == MAP_FAILED)
      throw std::system_error(errno, std::generic_category(), "cannot read the program's output");
  }
  ~MappedFile() {
    if (size_ != 0) munmap(data_, size_);
  }
  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;

  std::string_view text() const { return {static_cast<const char *>(data_), size_}; }

private:
  std::size_t size_;
  void *data_ = nullptr;
};

/// Removes the first line from `text`, and returns it with its line feed.
std::string_view take_line(std::string_view &text) {
  const std::size_t end = text.find('\n');
  const std::string_view line = text.substr(0, end == text.npos ? end : end + 1);
  text.remove_prefix(line.size());
  return line;
}

/// The part of `line` around the byte at `place`.
std::string excerpt(std::string_view line, std::size_t place) {
  if (line.empty()) return "(no such line)";
  const bool ended = line.ends_with('\n');
  line.remove_suffix(ended ? 1 : 0);
  const std::size_t start = place < widest_excerpt ? 0 : place - widest_excerpt / 2;
  const bool cut = start + widest_excerpt < line.size();
  return (start != 0 ? "..." : "") + exec::printable(line.substr(start, widest_excerpt)) +
         (cut     ? "..."
          : ended ? ""
                  : " (no line feed)");
}

} // namespace

void OutputComparison::add(const std::filesystem::path &output, bool plain) {
  if (!exists(reference_)) {
    bytes_ = file_size(output);
    return rename(output, reference_);
  }
  const MappedFile first(reference_), latest(output);
  std::string_view expected = first.text(), got = latest.text();
  if (expected == got) return;
  std::vector<bool> &marks = plain ? varies_ : differs_;
  const std::hash<std::string_view> hash;
  std::size_t balance = 0;
  for (std::size_t line = 0; !expected.empty() || !got.empty(); ++line) {
    const std::string_view a = take_line(expected), b = take_line(got);
    if (a == b) continue;
    balance += hash(a) - hash(b);
    if (marks.size() <= line) marks.resize(line + 1);
    marks[line] = true;
    if (plain) {
      examples_.erase(line);
    } else if (examples_.size() < kept_examples && (line >= varies_.size() || !varies_[line])) {
      const std::size_t place = std::ranges::mismatch(a, b).in1 - a.begin();
      examples_.insert({line, {line + 1, excerpt(a, place), excerpt(b, place)}});
    }
  }
  same_lines_ = same_lines_ && (plain || balance == 0);
}

Agreement OutputComparison::agreement() const {
  Agreement result{.bytes = bytes_,
                   .varying_lines = std::size_t(std::ranges::count(varies_, true)),
                   .same_lines = same_lines_};
  for (std::size_t line = 0; line < differs_.size(); ++line)
    if (differs_[line] && (line >= varies_.size() || !varies_[line])) ++result.differing_lines;
  for (const auto &[line, example] : examples_)
    if (result.examples.size() < shown_examples) result.examples.push_back(example);
  return result;
}

std::vector<std::string> last_lines(const std::filesystem::path &file) {
  constexpr std::size_t enough = 8192;
  const MappedFile mapped(file);
  const std::string_view text = mapped.text();
  std::vector<std::string> lines =
      exec::split(text.substr(text.size() - std::min(text.size(), enough)), '\n');
  lines.erase(lines.begin(), lines.end() - std::min(lines.size(), shown_lines));
  for (std::string &line : lines) line = exec::printable(line, widest_line);
  return lines;
}

void collect_warnings(const std::filesystem::path &file, std::vector<std::string> &warnings) {
  constexpr std::string_view mark = "clcl: warning: ";
  const MappedFile mapped(file);
  std::string_view text = mapped.text();
  for (std::size_t at = 0; warnings.size() < shown_lines && (at = text.find(mark)) != text.npos;) {
    text.remove_prefix(at + mark.size());
    const std::string_view start = text.substr(0, widest_line);
    std::string warning = exec::printable(start.substr(0, start.find('\n')));
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
  }
}

} // namespace clcl::compare
