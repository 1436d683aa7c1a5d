// The front end's view of the file system.
#pragma once

#include <set>
#include <string>

namespace llvm {
template <typename T> class IntrusiveRefCntPtr;
namespace vfs {
class FileSystem;
}
} // namespace llvm

namespace clcl::frontend {

struct Source {
  std::string name; ///< The path as the user gave it, or `<stdin>`.
  std::string text;
};

/// The paths on which a result depends, spelt as they were looked up.
struct Inputs {
  std::set<std::string> read;
  /// Files, or folders on the way to them, that would change the result if they appeared.
  std::set<std::string> absent;
};

/// Reads a file, or standard input for `-`. UTF-16 with a byte order mark becomes UTF-8, and a
/// UTF-8 mark is dropped. Throws `UsageError`.
Source read_source(const std::string &path);

/// An absolute path of the working directory, even if that has been removed.
std::string working_folder();

/// The real file system, with files decoded as by `read_source`. It notes in `inputs`, which must
/// outlive it, every path that it is asked for. It opens no device or pipe.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> recording_file_system(Inputs &inputs);

} // namespace clcl::frontend
