#include "exec/system/cache.hpp"

#include "exec/system/descriptor.hpp"
#include "exec/system/threads.hpp"
#include "metadata/digest.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace clcl::exec {
namespace {

constexpr std::array kind_names{"rewritten", "fused", "binaries", "timings"};
constexpr std::size_t name_length = 32;
/// Entries are counted as a disk stores them.
constexpr std::uint64_t block_size = 4096;

std::uint64_t blocks_in(std::uint64_t bytes) { return (bytes + block_size - 1) / block_size; }

std::string heading(std::string_view format, std::string_view contents) {
  return std::string(format) + ' ' + metadata::digest(contents) + '\n';
}

/// An entry names itself, so that a copy of another does not pass for it.
std::string format_of(const std::string &name) { return "clcl-cache 1 " + name; }

void make_private_folders(const std::filesystem::path &path) {
  if (mkdir(path.c_str(), 0700) == 0 || errno != ENOENT || !path.has_relative_path()) return;
  make_private_folders(path.parent_path());
  mkdir(path.c_str(), 0700);
}

/// Calls `read` or `write` until all bytes have moved, and returns whether they did.
template <class Call, class Byte> bool move_all(Call call, int file, Byte *data, std::size_t size) {
  while (size != 0) {
    const ssize_t moved = call(file, data, size);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    data += moved;
    size -= moved;
  }
  return true;
}

/// Removes the oldest entries, and drafts that killed processes left, until at most `keep` blocks
/// are in use. Returns how many are. Files with other names are not clcl's, and stay.
std::uint64_t trim(const PrivateFolder &folder, const std::filesystem::path &path,
                   std::uint64_t keep) {
  std::vector<std::tuple<time_t, long, std::string, std::uint64_t>> entries;
  std::uint64_t used = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(path, error); !error && file != end(file);
       file.increment(error)) {
    const std::string name = file->path().filename();
    const std::size_t digits = std::min(name.find_first_not_of("0123456789abcdef"), name.size());
    if (digits != name_length || (digits != name.size() && !name.ends_with('~'))) continue;
    if (const auto facts = folder.look_at(name)) {
      entries.emplace_back(facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec, name,
                           blocks_in(facts->st_size));
      used += blocks_in(facts->st_size);
    }
  }
  std::ranges::sort(entries);
  for (const auto &[second, nanosecond, name, blocks] : entries) {
    if (used <= keep) break;
    folder.remove(name);
    used -= blocks;
  }
  return used;
}

/// The file `tally` grows by a byte for each block that is stored. Appending needs no lock, and
/// the folder is listed only when the tally is new or says that the limit has been passed.
void count_blocks(const PrivateFolder &folder, const std::filesystem::path &path,
                  std::uint64_t added, std::uint64_t limit) {
  const Descriptor tally(folder.open("tally", O_WRONLY | O_CREAT | O_APPEND));
  struct stat facts {};
  const bool counted = move_all(::write, tally, std::string(added, '\0').data(), added) &&
                       fstat(tally, &facts) == 0 && std::uint64_t(facts.st_size) > added;
  if (counted && std::uint64_t(facts.st_size) <= limit) return;
  const std::uint64_t used = trim(folder, path, counted ? limit - limit / 4 : limit);
  // What other processes have added meanwhile may have been missed, and so counts again.
  const off_t before = facts.st_size;
  if (fstat(tally, &facts) != 0 ||
      ftruncate(tally, off_t(used) + std::max<off_t>(0, facts.st_size - before)) != 0)
    folder.remove("tally");
}

} // namespace

std::string seal(std::string_view format, std::string_view contents) {
  return heading(format, contents).append(contents);
}

std::optional<std::string_view> unseal(std::string_view format, std::string_view sealed) {
  const std::string_view contents = sealed.substr(sealed.find('\n') + 1);
  if (!sealed.starts_with(heading(format, contents))) return std::nullopt;
  return contents;
}

Cache::Cache(const Settings &settings, Kind kind)
    : folder_(settings.cache.empty() ? "" : settings.cache / kind_names[std::size_t(kind)]),
      limit_(settings.cache_size / kind_names.size() / block_size) {}

std::optional<std::string> Cache::load(std::string_view key) const {
  const PrivateFolder folder(folder_);
  if (!folder) return std::nullopt;
  const std::string name = metadata::digest(key);
  const Descriptor file(folder.open(name, O_RDONLY));
  struct stat facts {};
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_uid != geteuid() ||
      blocks_in(facts.st_size) > limit_)
    return std::nullopt;
  std::string entry(facts.st_size, '\0');
  if (!move_all(::read, file, entry.data(), entry.size())) return std::nullopt;
  const auto contents = unseal(format_of(name), entry);
  if (contents) futimens(file, nullptr);
  return std::optional<std::string>(contents);
}

void Cache::store(std::string_view key, std::string_view contents) const {
  const std::string name = metadata::digest(key);
  const std::string entry = seal(format_of(name), contents);
  const std::uint64_t blocks = blocks_in(entry.size());
  if (folder_.empty() || blocks > limit_ - limit_ / 4) return;
  make_private_folders(folder_);
  const PrivateFolder folder(folder_);
  if (!folder) return;

  // Processes of different containers may have one number, but hardly at one time.
  const std::string draft = fmt::format("{}.{}.{}~", name, gettid(), now());
  const auto earlier = folder.look_at(name);
  if (!move_all(::write, Descriptor(folder.open(draft, O_WRONLY | O_CREAT | O_EXCL)), entry.data(),
                entry.size()) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0)
    return folder.remove(draft);
  const std::uint64_t replaced = earlier ? blocks_in(earlier->st_size) : 0;
  count_blocks(folder, folder_, blocks - std::min(blocks, replaced), limit_);
}

} // namespace clcl::exec
