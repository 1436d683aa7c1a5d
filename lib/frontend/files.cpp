#include "frontend/files.hpp"

#include "frontend/errors.hpp"
#include "frontend/limits.hpp"

#include <filesystem>
#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace clcl::frontend {
namespace {

/// Why a file is not read, in the form in which Clang takes a reason.
class FileRefusal : public std::error_category {
public:
  enum Cause : std::uint8_t { TooLarge = 1, Special };

  static std::error_code of(Cause cause) {
    static const FileRefusal category;
    if (cause == TooLarge) note_limit();
    return {cause, category};
  }

  const char *name() const noexcept override { return "clcl-rewrite"; }
  std::string message(int cause) const override {
    if (cause == Special) return "it is a device or a pipe";
    return fmt::format("past the rewriter's limit of {} bytes of source", most_source_bytes);
  }
};

/// Reads to the end, which a device or a pipe need not have.
std::error_code read_bytes(const std::string &path, std::string &bytes) {
  namespace fs = llvm::sys::fs;
  fs::file_t file = fs::getStdinHandle();
  if (path != "-")
    if (const std::error_code error = fs::openFileForRead(path, file)) return error;
  const auto close = llvm::make_scope_exit([&] {
    if (path != "-") fs::closeFile(file);
  });
  for (std::array<char, 1 << 16> block{}; bytes.size() <= most_source_bytes;) {
    llvm::Expected<std::size_t> count = fs::readNativeFile(file, block);
    if (!count) return llvm::errorToErrorCode(count.takeError());
    if (*count == 0) return {};
    bytes.append(block.data(), *count);
  }
  return FileRefusal::of(FileRefusal::TooLarge);
}

std::string decode(llvm::StringRef bytes) {
  const llvm::ArrayRef<char> array(bytes.data(), bytes.size());
  std::string text;
  if (llvm::hasUTF16ByteOrderMark(array) && array.size() % 2 == 0 &&
      llvm::convertUTF16ToUTF8String(array, text))
    return text;
  bytes.consume_front("\xEF\xBB\xBF");
  // Hosts often count a string's terminator, and DOS editors end a file with Ctrl-Z.
  return bytes.rtrim(llvm::StringRef("\0\x1A", 2)).str();
}

class DecodedFile : public llvm::vfs::File {
public:
  DecodedFile(const llvm::vfs::Status &status, llvm::StringRef bytes)
      : text_(decode(bytes)), status_(llvm::vfs::Status::copyWithNewSize(status, text_.size())) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return status_; }
  std::error_code close() override { return {}; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine &name, int64_t,
                                                               bool, bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(text_, name);
  }

private:
  std::string text_;
  llvm::vfs::Status status_;
};

class RecordingFileSystem : public llvm::vfs::ProxyFileSystem {
public:
  explicit RecordingFileSystem(Inputs &inputs)
      : ProxyFileSystem(llvm::vfs::getRealFileSystem()), inputs_(inputs) {}

  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override {
    return working_folder();
  }

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine &path) override {
    auto status = look_up(path);
    if (!status || !status->isRegularFile()) return status;
    // Clang insists that the size it is told is that of the text it gets.
    auto file = openFileForRead(path);
    return file ? (*file)->status() : status;
  }

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
  openFileForRead(const llvm::Twine &path) override {
    const auto status = look_up(path);
    if (!status) return status.getError();
    if (status->isDirectory() || path.str() == "/dev/null")
      return ProxyFileSystem::openFileForRead(path);
    if (!status->isRegularFile()) return FileRefusal::of(FileRefusal::Special);
    if (status->getSize() > most_source_bytes) return FileRefusal::of(FileRefusal::TooLarge);
    const auto bytes = getUnderlyingFS().getBufferForFile(path);
    if (!bytes) return bytes.getError();
    return std::make_unique<DecodedFile>(*status, (*bytes)->getBuffer());
  }

private:
  llvm::ErrorOr<llvm::vfs::Status> look_up(const llvm::Twine &path) {
    auto status = ProxyFileSystem::status(path);
    if (status && !status->isRegularFile()) return status;
    if ((status ? inputs_.read : inputs_.absent).insert(path.str()).second) note_input(path.str());
    return status;
  }

  Inputs &inputs_;
};

} // namespace

Source read_source(const std::string &path) {
  std::string bytes;
  if (const std::error_code error = read_bytes(path, bytes))
    throw UsageError(fmt::format("cannot read '{}': {}", path, error.message()));
  return {path == "-" ? "<stdin>" : path, decode(bytes)};
}

std::string working_folder() {
  std::error_code error;
  const std::string path = std::filesystem::current_path(error);
  return error ? "/proc/self/cwd" : path;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> recording_file_system(Inputs &inputs) {
  return llvm::makeIntrusiveRefCnt<RecordingFileSystem>(inputs);
}

} // namespace clcl::frontend
