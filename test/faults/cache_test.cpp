// The cache on disk, by itself.
#include "exec/system/cache.hpp"
#include "metadata/digest.hpp"
#include "support/scratch.hpp"

#include <csignal>
#include <fstream>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;

constexpr uid_t nobody = 65534;
/// With its heading, it takes one block.
const std::string small_entry(4000, 'x');

class Cache : public testing::Test {
protected:
  static constexpr std::uint64_t most_entries = 32;

  fs::path file_of(const std::string &key) const { return folder / metadata::digest(key); }

  std::uint64_t bytes_stored() const {
    std::uint64_t bytes = 0;
    for (const auto &file : fs::directory_iterator(folder))
      if (file.path().filename() != "tally") bytes += file.file_size();
    return bytes;
  }

  /// Runs `body` in so many processes at once, and returns whether it held in all.
  static bool in_processes(int count, const std::function<bool(int)> &body) {
    std::vector<pid_t> children;
    for (int i = 0; i < count; ++i)
      if (children.emplace_back(fork()) == 0) _exit(body(i) ? 0 : 1);
    bool held = true;
    for (const pid_t child : children) {
      int status = 1;
      held = waitpid(child, &status, 0) == child && status == 0 && held;
    }
    return held;
  }

  const ScratchFolder scratch;
  const fs::path root = scratch.path() / "new" / "clcl";
  const fs::path folder = root / "rewritten";
  const exec::Cache cache{{.cache = root, .cache_size = 4 * most_entries * 4096},
                          exec::Cache::Kind::Rewritten};
};

TEST_F(Cache, IsPrivateWhateverTheUmask) {
  const mode_t earlier = umask(0);
  cache.store("key", "secret");
  umask(earlier);
  EXPECT_EQ(cache.load("key"), "secret");
  for (const auto &file : fs::recursive_directory_iterator(scratch.path()))
    EXPECT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << file;

  fs::permissions(folder, fs::perms::all);
  EXPECT_EQ(cache.load("key"), "secret");
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, TrustsNothingOfAnotherUsers) {
  cache.store("key", "code");
  if (chown(file_of("key").c_str(), nobody, nobody) != 0) GTEST_SKIP() << "it takes root";
  EXPECT_EQ(cache.load("key"), std::nullopt);

  fs::remove(file_of("key"));
  ASSERT_EQ(chown(folder.c_str(), nobody, nobody), 0);
  cache.store("key", "secret");
  EXPECT_FALSE(fs::exists(file_of("key")));
}

TEST_F(Cache, NoticesEveryChangeToAnEntry) {
  cache.store("key", "contents");
  std::string whole;
  std::getline(std::ifstream(file_of("key")), whole, '\0');
  const auto loads = [&](const std::string &bytes) {
    std::ofstream(file_of("key")) << bytes;
    return cache.load("key").has_value();
  };
  for (std::size_t i = 0; i < whole.size(); ++i) {
    EXPECT_FALSE(loads(whole.substr(0, i))) << i;
    EXPECT_FALSE(loads(std::string(whole).replace(i, 1, 1, char(whole[i] ^ 1)))) << i;
  }
  EXPECT_FALSE(loads(whole + '\n'));
  EXPECT_TRUE(loads(whole));

  fs::copy_file(file_of("key"), file_of("other"));
  EXPECT_EQ(cache.load("other"), std::nullopt);
}

TEST_F(Cache, ReplacesWhatIsNoPlainEntry) {
  cache.store("first", "");
  const fs::path outside = scratch.write("outside", "untouched");
  fs::create_symlink(outside, file_of("link"));
  mkfifo(file_of("pipe").c_str(), 0600);
  std::ofstream(file_of("huge")).put(0);
  fs::resize_file(file_of("huge"), 1ULL << 36);
  for (const char *key : {"link", "pipe", "huge"}) {
    EXPECT_EQ(cache.load(key), std::nullopt) << key;
    cache.store(key, "fresh");
    EXPECT_EQ(cache.load(key), "fresh") << key;
  }
  EXPECT_EQ(fs::file_size(outside), 9U);
}

TEST_F(Cache, KeepsWhatWasUsedLastWithinItsSize) {
  cache.store("favourite", small_entry);
  const fs::path foreign = scratch.write(folder / "notes.txt", "");
  const fs::path draft = scratch.write(file_of("killed").string() + ".1.2~", small_entry);
  for (int i = 0; i < 200; ++i) {
    // File times are too coarse for such a pace.
    for (const auto &file : fs::directory_iterator(folder))
      fs::last_write_time(file, file.last_write_time() - std::chrono::seconds(1));
    ASSERT_TRUE(cache.load("favourite")) << i;
    cache.store(std::to_string(i), small_entry);
    ASSERT_LE(bytes_stored(), (most_entries + (fs::exists(draft) ? 1 : 0)) * 4096) << i;
    if (i % 50 == 49) fs::remove(folder / "tally");
  }
  EXPECT_TRUE(cache.load("190"));
  EXPECT_FALSE(cache.load("100"));
  EXPECT_TRUE(fs::exists(foreign));
  EXPECT_FALSE(fs::exists(draft));

  cache.store("too large", std::string(most_entries * 4096, 'x'));
  EXPECT_FALSE(cache.load("too large"));
  EXPECT_TRUE(cache.load("favourite"));
}

TEST_F(Cache, KeepsTheOldEntryWhenTheDiskIsFull) {
  cache.store("key", "old");
  const std::uint64_t before = bytes_stored();
  EXPECT_TRUE(in_processes(1, [&](int) {
    const rlimit room{1000, 1000};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &room);
    cache.store("key", small_entry);
    return cache.load("key") == "old";
  }));
  EXPECT_EQ(bytes_stored(), before);
}

TEST_F(Cache, ServesWhatItHasWhenReadOnly) {
  // Root may write anywhere.
  fs::permissions(scratch.path(), fs::perms::all);
  EXPECT_TRUE(in_processes(1, [&](int) {
    if (geteuid() == 0 && seteuid(nobody) != 0) return false;
    cache.store("key", "old");
    fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
    cache.store("key", "new");
    const bool served = cache.load("key") == "old";
    fs::permissions(folder, fs::perms::owner_all);
    return served;
  }));
}

TEST_F(Cache, IsSharedByManyProcesses) {
  constexpr int processes = 12;
  EXPECT_TRUE(in_processes(processes, [&](int process) {
    int hits = 0;
    for (int i = 0; i < 300; ++i) {
      const int number = (i / 2 * 7 + process) % 60;
      const std::string key = std::to_string(number), contents(3000 + number, char(number));
      const auto found = cache.load(key);
      if (found.value_or(contents) != contents) return false;
      found ? void(++hits) : cache.store(key, contents);
    }
    return hits > 0;
  }));
  EXPECT_LE(bytes_stored(), (most_entries + processes) * 4096);
}

} // namespace
} // namespace clcl::test
