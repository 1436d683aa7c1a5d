#include "exec/system/process.hpp"

#include "exec/system/error.hpp"

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <optional>
#include <spawn.h>
#include <sys/wait.h>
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
                const std::filesystem::path &output) {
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
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + arguments[0]);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

} // namespace clcl::exec
