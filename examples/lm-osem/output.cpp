#include "output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <system_error>

namespace osem {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path &path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
}

} // namespace

void show_progress(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 40;
  std::fflush(stdout);
  if (isatty(STDERR_FILENO)) {
    std::string bar(width * done / total, '#');
    bar.resize(width, '.');
    std::fprintf(stderr, "\r[%s] %zu of %zu subsets%s", bar.c_str(), done, total,
                 done == total ? "\n" : "");
  } else if (done > 0 && 10 * done / total != 10 * (done - 1) / total) {
    std::fprintf(stderr, "%3zu%%: %zu of %zu subsets\n", 100 * done / total, done, total);
  }
}

void require_writable(const fs::path &path) {
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) cannot_write(path, errno);
  if (fs::is_directory(path)) cannot_write(path, EISDIR);
  if (fs::is_other(path)) return;
  if (access(fs::weakly_canonical(fs::absolute(path)).parent_path().c_str(), W_OK) != 0)
    cannot_write(path, errno);
}

void write_slice(const fs::path &path, std::span<const float> image, const Size &size) {
  const std::size_t pixels = image.size() / size[2];
  const auto slice = image.subspan(size[2] / 2 * pixels, pixels);
  const float white = std::ranges::max(slice);

  // A pipe or a device cannot be replaced.
  const bool replace = !fs::is_other(path);
  const fs::path target = replace ? fs::weakly_canonical(path) : path;
  fs::path draft = target;
  if (replace) draft.concat(".").concat(std::to_string(getpid()));
  std::ofstream file(draft, std::ios::binary);
  file << "P5\n" << size[0] << ' ' << size[1] << "\n255\n";
  for (const float value : slice) file.put(char(white > 0 ? std::lround(255 * value / white) : 0));
  file.close();
  if (file && (!replace || std::rename(draft.c_str(), target.c_str()) == 0)) return;
  const int error = errno;
  if (replace) std::remove(draft.c_str());
  cannot_write(path, error);
}

} // namespace osem
