// Runs generated sequences, each in a process of its own, so that a crash or a hang is reported
// with its seed like any other failure. docs/internals/testing.md has the commands.
#include "sequence.hpp"
#include "simulators.hpp"
#include "support/scratch.hpp"
#include "trial.hpp"

#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;

constexpr const char *usage = R"(usage: test-generated [FLAG VALUE]...
  --first SEED     the first seed (0)
  --count N        how many seeds; each is a sequence of launches of 8 new kernels (12)
  --jobs N         how many run at once (1)
  --oclgrind N     use N Oclgrind devices instead of the devices that are present
  --case FILE      run this file under each seed's settings, such as a failure that is being reduced
)";
constexpr unsigned seconds_until_hung = 600;
constexpr std::uint64_t seeds_for_all_feats = 12;

struct Flags {
  std::uint64_t first = 0, count = seeds_for_all_feats, jobs = 1, oclgrind = 0;
  fs::path file;
};

Flags parse_flags(int argc, char **argv) {
  Flags flags;
  const std::map<std::string, std::uint64_t *> numbers{{"--first", &flags.first},
                                                       {"--count", &flags.count},
                                                       {"--jobs", &flags.jobs},
                                                       {"--oclgrind", &flags.oclgrind}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc) throw std::invalid_argument(usage);
    std::istringstream value(argv[i + 1]);
    if (argv[i] == std::string("--case"))
      flags.file = argv[i + 1];
    else if (!numbers.contains(argv[i]) || !(value >> *numbers.at(argv[i])) || !value.eof())
      throw std::invalid_argument(usage);
  }
  if (flags.count == 0 || flags.jobs == 0) throw std::invalid_argument(usage);
  return flags;
}

std::string contents_of(const fs::path &path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Oclgrind prints races and invalid accesses, and clcl warns if it gives up on a device. Drivers
/// also count the warnings of their compilers there.
std::string complaints_in(const fs::path &standard_error) {
  std::ifstream file(standard_error);
  std::string text;
  for (std::string line; std::getline(file, line);)
    if (!line.ends_with(" warning generated.") && !line.ends_with(" warnings generated."))
      text += line + '\n';
  return text;
}

class Campaign {
public:
  Campaign(std::string program, Flags flags)
      : program_(std::move(program)), flags_(std::move(flags)) {}

  bool run() {
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_NUM_THREADS", "1", 1);
    setenv("OCLGRIND_MAX_ERRORS", "3", 1);
    // An optimiser could drop a stray access, and makes instructions that Oclgrind does not know.
    setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable", 0);
    if (flags_.oclgrind != 0) use_simulators(int(flags_.oclgrind), scratch_.path());
    for (std::uint64_t i = 0; i < flags_.count; i++) {
      if (running_.size() == flags_.jobs) collect();
      start(flags_.first + i);
    }
    while (!running_.empty()) collect();
    return summarise();
  }

private:
  fs::path folder_of(std::uint64_t seed) const { return scratch_.path() / std::to_string(seed); }

  void start(std::uint64_t seed) {
    const fs::path folder = folder_of(seed);
    fs::create_directory(folder);
    if (flags_.file.empty())
      std::ofstream(folder / "case.cl") << write_sequence(seed);
    else
      fs::copy_file(flags_.file, folder / "case.cl");
    std::cout.flush();
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("cannot start a process");
    if (child == 0) std::exit(work(seed, folder));
    running_[child] = seed;
  }

  static int work(std::uint64_t seed, const fs::path &folder) try {
    alarm(seconds_until_hung);
    if (std::freopen((folder / "steps").c_str(), "w", stdout) == nullptr ||
        std::freopen((folder / "errors").c_str(), "w", stderr) == nullptr)
      return 1;
    std::setbuf(stderr, nullptr);
    // What `auto` learnt in another run must not change this one.
    setenv("CLCL_CACHE_DIR", (folder / "cache").c_str(), 1);
    const Tally tally = run_trial(seed, folder / "case.cl");
    std::ofstream file(folder / "tally");
    for (const std::uint64_t count : tally) file << count << '\n';
    return 0;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }

  void collect() {
    int status = 0;
    const auto child = running_.extract(wait(&status));
    if (child.empty()) throw std::runtime_error("cannot wait for a process");
    const std::uint64_t seed = child.mapped();
    const fs::path folder = folder_of(seed);
    std::string errors = complaints_in(folder / "errors");
    if (WIFSIGNALED(status)) errors += std::string(strsignal(WTERMSIG(status))) + '\n';
    if (status != 0 || !errors.empty()) {
      failures_++;
      std::cout << contents_of(folder / "case.cl") << "\n/* Seed " << seed << " failed.\n"
                << contents_of(folder / "steps") << errors << "To repeat it: " << program_
                << " --first " << seed << " --count 1";
      if (flags_.oclgrind != 0) std::cout << " --oclgrind " << flags_.oclgrind;
      if (!flags_.file.empty()) std::cout << " --case " << flags_.file;
      std::cout << "\n*/\n";
    }
    std::ifstream file(folder / "tally");
    for (std::uint64_t &total : tally_)
      if (std::uint64_t count = 0; file >> count) total += count;
    fs::remove_all(folder);
  }

  bool summarise() const {
    std::cout << flags_.count << " sequences of " << kernels_in_sequence << " kernels, "
              << failures_ << " failed\n";
    bool passed = failures_ == 0;
    for (std::size_t i = 0; i < feats.size(); i++) {
      const bool due = flags_.count >= seeds_for_all_feats || feats[i] == std::string("split");
      const bool missed = due && flags_.file.empty() && tally_[i] == 0;
      std::cout << "  " << feats[i] << ": " << tally_[i]
                << (missed ? ", which fails the test\n" : "\n");
      passed = passed && !missed;
    }
    return passed;
  }

  std::string program_;
  Flags flags_;
  ScratchFolder scratch_;
  std::map<pid_t, std::uint64_t> running_; ///< The seed of each child.
  Tally tally_{};
  std::uint64_t failures_ = 0;
};

} // namespace
} // namespace clcl::test

int main(int argc, char **argv) try {
  return clcl::test::Campaign(argv[0], clcl::test::parse_flags(argc, argv)).run() ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 2;
}
