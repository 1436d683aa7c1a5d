#include "exec/system/process.hpp"

#include "exec/system/error.hpp"

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace clcl::exec {
namespace {

std::filesystem::path locate_module() {
  Dl_info info{};
  link_map *map = nullptr;
  dladdr1(reinterpret_cast<void *>(&locate_module), &info, reinterpret_cast<void **>(&map),
          RTLD_DL_LINKMAP);
  const bool library = map != nullptr && map->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(library ? map->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

// Found at load time, since a relative library path ends with the first change of directory.
const std::filesystem::path &folder_at_load = *new std::filesystem::path(locate_module());

/// Returns false if the child still runs after `limit`. Counting ticks leaves out the time for
/// which both processes were stopped.
bool wait_within(pid_t child, std::chrono::milliseconds limit, int &status) {
  using namespace std::chrono_literals;
  for (auto waited = 0ms; waitpid(child, &status, WNOHANG) == 0;) {
    if (waited >= limit) return false;
    const auto tick = 1ms + waited / 64;
    std::this_thread::sleep_for(tick);
    waited += tick;
  }
  return true;
}

} // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code ignored;
  const char *chosen = std::getenv("TMPDIR");
  std::optional<Error> failure;
  for (const char *parent :
       {chosen != nullptr && *chosen != '\0' ? chosen : "/tmp", "/tmp", "/dev/shm"}) {
    std::string name = std::filesystem::absolute(parent, ignored) / "clcl-XXXXXX";
    if (mkdtemp(name.data()) != nullptr) {
      path_ = name;
      return;
    }
    if (!failure)
      failure.emplace(CL_OUT_OF_RESOURCES,
                      fmt::format("cannot make a folder in {}: {}", parent, std::strerror(errno)));
  }
  throw Error(*failure);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::filesystem::path module_folder() { return folder_at_load; }

int run_process(const std::vector<std::string> &arguments, const std::filesystem::path &input,
                const std::filesystem::path &output,
                std::optional<std::chrono::milliseconds> limit) {
  std::vector<char *> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string &argument : arguments)
    argv.push_back(const_cast<char *>(argument.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The child can be interrupted, whichever signals this thread blocks.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);

  int status = 0;
  if (limit && wait_within(child, *limit, status)) return status;
  if (limit) kill(child, SIGKILL);
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (limit) throw std::system_error(std::make_error_code(std::errc::timed_out), arguments[0]);
  return status;
}

} // namespace clcl::exec
