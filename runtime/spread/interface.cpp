// The calls of clcl/spread.h.
#include "spread/table.hpp"

#include <cstdio>
#include <fmt/core.h>
#include <unistd.h>

struct ClclSpread {
  clcl::spread::Site site;
  bool lists_devices = false;
  bool after_all = false;
  std::shared_ptr<clcl::spread::Loop> loop = {}; ///< Null without iterations.
};

namespace clcl::spread {
namespace {

std::atomic<bool> process_started = false;
std::atomic<bool> dying = false;

/// All loops share one context, so that data can pass between loops on different devices. It lasts
/// until the process ends, as its threads do.
struct Process {
  Process() {
    exec::at_exit([this] {
      if (const auto site = dying ? std::nullopt : table.incomplete())
        fmt::print(
            stderr,
            "{}:{}: warning: nothing completed this 'nowait' loop; 'taskwait' does so only in "
            "files that went through clcl-rewrite\n",
            site->file, site->line);
    });
  }

  std::vector<Device> numbered = devices();
  Context context{numbered};
  std::shared_ptr<exec::Engine> engine = detail::Access::state(context).engine;
  Table table{engine};

  std::vector<std::size_t> resolve(const int *list, int count) const {
    return resolve_devices(*engine, numbered,
                           {list, list != nullptr ? std::size_t(std::max(count, 0)) : 0});
  }
};

Process &process() {
  static Process &only = *new Process;
  process_started = true;
  return only;
}

[[noreturn]] void die(const Site &site, const char *message) {
  thread_local bool here = false;
  // An exit handler may fail in its turn, and other threads must not exit a second time.
  if (std::exchange(here, true)) std::_Exit(1);
  while (dying.exchange(true)) pause();
  std::fflush(stdout);
  fmt::print(stderr, "{}:{}: error: {}\n", site.file, site.line, message);
  std::exit(1);
}

template <class Function> auto at(const Site &site, Function function) {
  try {
    return function();
  } catch (const Fault &fault) {
    die(fault.site, fault.what());
  } catch (const std::exception &error) {
    die(site, error.what());
  }
}

} // namespace
} // namespace clcl::spread

namespace spread = clcl::spread;

ClclSpread *clcl_spread_begin(const ClclSpreadLoop *clcl_loop, long clcl_iterations,
                              const int *clcl_devices, int clcl_device_count, long clcl_chunk,
                              ClclSpreadCut clcl_cut) {
  const spread::Site site{clcl_loop->file != nullptr ? clcl_loop->file : "", clcl_loop->line};
  return spread::at(site, [&] {
    if ((clcl_loop->flags & ~(ClclSpreadNowait | ClclSpreadDepend)) != 0)
      throw std::invalid_argument("the loop has a flag of a later version of clcl");
    if (clcl_chunk < 0)
      throw std::invalid_argument(fmt::format("the chunk size is {}", clcl_chunk));
    spread::Process &process = spread::process();
    spread::Clauses clauses{clcl_loop->schedule, clcl_chunk, clcl_cut,
                            process.resolve(clcl_devices, clcl_device_count)};
    ClclSpread made{site, clcl_device_count > 0,
                    (clcl_loop->flags & (ClclSpreadNowait | ClclSpreadDepend)) == ClclSpreadDepend};
    if (clcl_iterations > 0)
      made.loop = std::make_shared<spread::Loop>(process.context, *clcl_loop, clcl_iterations,
                                                 std::move(clauses));
    return new ClclSpread(std::move(made));
  });
}

void clcl_spread_value(ClclSpread *clcl_spread, const void *clcl_value, unsigned long clcl_size) {
  if (!clcl_spread->loop) return;
  clcl_spread_fetch(clcl_value, clcl_size);
  spread::at(clcl_spread->site, [&] {
    const std::string zeros(clcl_value == nullptr ? clcl_size : 0, 0);
    clcl_spread->loop->add_value(clcl_value != nullptr ? clcl_value : zeros.data(), clcl_size);
  });
}

void clcl_spread_array(ClclSpread *clcl_spread, const char *clcl_name, const void *clcl_base,
                       unsigned long clcl_element_size, int clcl_direction) {
  if (!clcl_spread->loop) return;
  spread::at(clcl_spread->site, [&] {
    const spread::Variable variable(clcl_name, clcl_base, clcl_element_size, clcl_direction);
    clcl_spread->loop->add_array(variable);
    if (clcl_spread->lists_devices) return;
    if (auto devices = spread::process().table.devices_of(variable); !devices.empty()) {
      clcl_spread->loop->clauses().devices = std::move(devices);
      clcl_spread->lists_devices = true;
    }
  });
}

int clcl_spread_next(ClclSpread *clcl_spread, long *clcl_first, long *clcl_size) {
  if (!clcl_spread->loop) return 0;
  const auto chunk = spread::at(clcl_spread->site, [&] { return clcl_spread->loop->next(); });
  if (!chunk) return 0;
  *clcl_first = long(chunk->first);
  *clcl_size = long(chunk->count);
  return 1;
}

void clcl_spread_section(ClclSpread *clcl_spread, int clcl_array, long clcl_lower,
                         long clcl_length) {
  if (!clcl_spread->loop) return;
  spread::at(clcl_spread->site,
             [&] { clcl_spread->loop->add_section(clcl_array, clcl_lower, clcl_length); });
}

void clcl_spread_end(ClclSpread *clcl_spread) {
  const std::unique_ptr<ClclSpread> owned(clcl_spread);
  spread::at(owned->site, [&] {
    spread::Table &table = spread::process().table;
    if (!owned->loop) return owned->after_all ? table.wait() : void();
    while (owned->loop->next()) {
    }
    table.run(owned->loop, owned->after_all);
  });
}

void clcl_spread_wait(void) {
  if (spread::process_started) spread::at({"clcl"}, [] { spread::process().table.wait(); });
}

void clcl_spread_fetch(const void *clcl_address, unsigned long clcl_size) {
  if (!spread::process_started) return;
  const auto begin = std::bit_cast<std::uint64_t>(clcl_address);
  spread::at({"clcl"}, [&] { spread::process().table.fetch({begin, begin + clcl_size}); });
}

ClclSpreadRegion *clcl_spread_enter(const char *clcl_file, int clcl_line, const int *clcl_devices,
                                    int clcl_device_count) {
  const spread::Site site{clcl_file != nullptr ? clcl_file : "", clcl_line};
  return spread::at(site, [&] {
    std::vector<std::size_t> devices = spread::process().resolve(clcl_devices, clcl_device_count);
    if (clcl_device_count <= 0) devices.clear();
    return new ClclSpreadRegion{site, std::move(devices)};
  });
}

void clcl_spread_map(ClclSpreadRegion *clcl_region, const char *clcl_name, const void *clcl_base,
                     unsigned long clcl_element_size, long clcl_lower, long clcl_length,
                     int clcl_direction) {
  spread::at(clcl_region->site, [&] {
    const spread::Variable variable(clcl_name, clcl_base, clcl_element_size, clcl_direction);
    spread::process().table.map(*clcl_region, variable, variable.section(clcl_lower, clcl_length));
  });
}

void clcl_spread_leave(ClclSpreadRegion *clcl_region) {
  const std::unique_ptr<ClclSpreadRegion> owned(clcl_region);
  spread::at(owned->site, [&] { spread::process().table.leave(*owned); });
}
