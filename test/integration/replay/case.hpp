// A file of test/cases: kernels, the commands that run them, and what clcl must report. The README
// there describes the notation.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace clcl::test {

using Bytes = std::vector<unsigned char>;

/// A position in `Case::buffers`.
enum class BufferId : std::size_t {};

/// A buffer, a sub-buffer or an image. From here on, sizes and offsets are in bytes.
struct CaseBuffer {
  std::string name;
  std::string type;
  std::size_t size = 0;
  Bytes contents;                 ///< Empty if undefined, and for a sub-buffer.
  std::optional<BufferId> parent; ///< Of a sub-buffer, which starts at `offset` in it.
  std::size_t offset = 0;
  std::vector<std::size_t> pixels = {}; ///< The width and the height of an image.
  bool holds_addresses = false;         ///< They differ between runs, so it is not compared.

  bool is_image() const { return !pixels.empty(); }
};

struct LocalBytes {
  std::size_t size = 0;
};

struct LaunchCommand {
  using Argument = std::variant<BufferId, Bytes, LocalBytes, std::nullptr_t>;

  std::string kernel;
  std::vector<std::size_t> global, local, offset; ///< The last two may be empty.
  std::vector<Argument> arguments;
};

struct WriteCommand {
  BufferId buffer{};
  std::size_t offset = 0;
  Bytes bytes;
};

struct ReadCommand {
  BufferId buffer{};
  std::size_t offset = 0, size = 0;
};

struct CopyCommand {
  ReadCommand from;
  BufferId to{};
  std::size_t offset = 0;
};

using Command = std::variant<LaunchCommand, WriteCommand, ReadCommand, CopyCommand>;

struct Expectation {
  std::string kernel;
  /// Part of the reason for staying on one device. Without it, the kernel must split.
  std::optional<std::string> whole_because;
  /// The strategies under the static schedule. If empty, any will do.
  std::vector<std::string> merges;
};

struct Case {
  std::string source;
  /// The parts of `source`, if they are to be compiled one by one and linked.
  std::vector<std::string> units;
  std::string options;
  std::vector<CaseBuffer> buffers;
  std::vector<Command> commands; ///< With repetitions written out.
  std::vector<Expectation> expectations;

  const CaseBuffer &buffer(BufferId id) const { return buffers[static_cast<std::size_t>(id)]; }
  /// Whether it has images or units, which clcl's C++ interface lacks.
  bool needs_opencl() const;
};

/// Throws `std::runtime_error` with the file and line of a mistake. Random contents are the same on
/// every call.
Case load_case(const std::filesystem::path &path);

/// The cases in a folder, by names that suit a test. Throws if there is none.
std::map<std::string, std::filesystem::path> find_cases(const std::filesystem::path &folder);

} // namespace clcl::test
