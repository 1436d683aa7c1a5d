#include "exec/devices/tenancy.hpp"

#include "metadata/digest.hpp"

#include <fmt/core.h>

namespace clcl::exec {
namespace {

constexpr std::size_t most_records = 256;
constexpr Time busy_time = 2'000'000'000, time_between_updates = 200'000'000;
/// A process that is stopped while it chooses holds up the others for this many milliseconds.
constexpr int most_tries = 100;
/// An idle claim only settles a tie.
constexpr double idle_weight = 0.01;

/// The same in all processes, whichever devices each has chosen.
std::uint64_t name_of(const DeviceInfo &info) {
  std::string place;
  if (std::ranges::binary_search(info.extensions, "cl_khr_pci_bus_info")) {
    constexpr cl_device_info pci_bus_info = 0x410F;
    for (const cl_uint part : device_info<std::array<cl_uint, 4>>(info.id, pci_bus_info))
      place += fmt::format("{}:", part);
  } else {
    place = std::to_string(std::ranges::find(all_devices(), info.id) - all_devices().begin());
  }
  return metadata::short_digest(info.name + '\n' + place);
}

/// Sets or tests a lock on one byte, which stands for a record.
struct flock lock_byte(int file, int command, short type, std::size_t byte) {
  struct flock range {};
  range.l_type = type, range.l_start = off_t(byte), range.l_len = 1;
  if (fcntl(file, command, &range) != 0) range.l_type = F_UNLCK;
  return range;
}

bool try_lock(int file, std::size_t byte) {
  return lock_byte(file, F_OFD_SETLK, F_WRLCK, byte).l_type == F_WRLCK;
}

} // namespace

std::vector<Tenancy::Record> Tenancy::others() const {
  std::array<Record, most_records> all;
  std::vector<Record> alive;
  const ssize_t size = pread(*file_, all.data(), sizeof all, 0);
  for (std::size_t i = 0; ssize_t((i + 1) * sizeof(Record)) <= size; ++i)
    if (all[i].process != getpid() && lock_byte(*file_, F_OFD_GETLK, F_WRLCK, i).l_type != F_UNLCK)
      alive.push_back(all[i]);
  return alive;
}

std::size_t Tenancy::claim(std::span<const Device *const> gpus) {
  // Unlike the cache, this folder is never shared with other machines.
  const std::string folder = fmt::format("/dev/shm/clcl-{}", geteuid());
  mkdir(folder.c_str(), 0700);
  const PrivateFolder checked(folder, "processes do not see which GPUs the others use");
  if (checked) file_.emplace(checked.open("gpus-1", O_RDWR | O_CREAT));
  if (!file_ || *file_ < 0) return file_.reset(), gpus[0]->index();

  for (int tries = 0; tries < most_tries && !try_lock(*file_, most_records); ++tries) usleep(1000);
  const std::vector<Record> tenants = others();
  std::size_t chosen = 0;
  double fastest = -1;
  for (const Device *gpu : gpus) {
    const std::uint64_t name = names_.emplace_back(gpu->index(), name_of(gpu->info())).second;
    double users = 1;
    for (const Record &tenant : tenants)
      if (tenant.gpu == name) users += tenant.busy_until > now() ? 1 : idle_weight;
    if (const double speed = gpu->info().nominal_speed() / users; speed > fastest)
      fastest = speed, chosen = gpu->index(), own_ = {name, 0, getpid()};
  }
  while (slot_ < most_records && !try_lock(*file_, slot_)) ++slot_;
  note_busy();
  lock_byte(*file_, F_OFD_SETLK, F_UNLCK, most_records);
  return chosen;
}

void Tenancy::note_busy() {
  if (!file_ || slot_ == most_records) return;
  const Time present = now();
  if (present - written_ < time_between_updates) return;
  written_ = present;
  const Record record{own_.gpu, present + busy_time, own_.process};
  std::ignore = pwrite(*file_, &record, sizeof record, off_t(slot_ * sizeof record));
}

plan::DeviceSet Tenancy::busy_elsewhere() {
  if (!file_ || now() - read_ < time_between_updates) return busy_;
  read_ = now();
  plan::DeviceSet busy = 0;
  for (const Record &tenant : others())
    for (const auto &[index, name] : names_)
      if (name == tenant.gpu && name != own_.gpu && tenant.busy_until > read_)
        busy |= plan::only(index);
  return busy_ = busy;
}

} // namespace clcl::exec
