// Random mixes of independent jobs, from programs that the models have never seen.
// The runtime's headers come first, since they need the later version of OpenCL's.
#include "train/workbench.hpp"

#include "compound.hpp"
#include "exec/jobs/models.hpp"
#include "exec/system/text.hpp"
#include "job_pool.hpp"
#include "workload.hpp"

#include <cmath>
#include <fmt/core.h>
#include <numeric>
#include <random>

namespace clcl::bench {
namespace {

constexpr std::array<std::size_t, 6> mix_sizes{2, 4, 8, 16, 32, 64};
constexpr std::size_t least_rounds = 2, most_rounds = 16;
/// No round begins later than this after the workload has.
constexpr double last_start_seconds = 26;
/// Set for a child process, which only compiles for the held-out program of that number.
constexpr const char *part_variable = "BENCH_JOBS_PART";

/// Jobs come in couples. Each program is followed by one of two others, since every such pair costs
/// the contender that always fuses a build. Sizes are uniform in their logarithm.
JobPool make_pool(std::size_t largest) {
  const auto programs = train::held_out_set();
  std::mt19937 random(7);
  const auto job = [&](std::size_t program) {
    const double n = double(largest) * std::pow(16, -double(random()) / double(random.max()));
    return JobSpec{&programs[program % programs.size()], 16 * std::size_t(std::lround(n / 16))};
  };
  JobPool pool;
  for (std::size_t couple = 0; couple < 4 * programs.size(); couple++) {
    pool.push_back(job(couple));
    pool.push_back(job(couple + (couple / programs.size() % 2 == 0 ? 1 : 3)));
  }
  return pool;
}

JobMix draw_mix(const JobPool &pool, std::size_t size, std::mt19937 &random) {
  std::vector<std::size_t> couples(pool.size() / 2);
  std::iota(couples.begin(), couples.end(), 0);
  std::ranges::shuffle(couples, random);
  JobMix mix(size);
  for (std::size_t i = 0; i < size; i++) mix[i] = 2 * couples[i / 2] + i % 2;
  return mix;
}

JobMix all_jobs(const JobPool &pool) {
  JobMix mix(pool.size());
  std::iota(mix.begin(), mix.end(), 0);
  return mix;
}

/// The devices, and what the shipped tree says of each job.
struct JobMachine {
  JobMachine() {
    if (hardware().size() < 2) throw Skipped("it needs two devices");
    exec::Settings settings = exec::read_settings();
    settings.staging = false;
    bench.emplace(settings);
    gpu = devices()[bench->gpu().index()];
    cpu = devices()[bench->cpu().index()];
  }

  std::vector<bool> affinities(const JobPool &pool) {
    bench->build_together(train::held_out_set());
    const auto models = exec::load_models(bench->engine().settings());
    std::vector<bool> on_cpu;
    for (const JobSpec &job : pool)
      on_cpu.push_back(models->cpu_over_gpu(bench->facts(*job.workload, job.n)) < 1);
    return on_cpu;
  }

  // The options keep two basic devices' builds apart, and are the same in every process.
  test::PlainProgram plain(const Device &device) const {
    return {plain_handle(device), job_source(), device.id == gpu.id ? "-DON_GPU" : "-DON_CPU"};
  }
  Context fusing_context() const {
    const Environment environment(Variables{{"CLCL_FUSE", "always"}});
    return Context({gpu});
  }

  std::optional<train::Workbench> bench;
  Device gpu, cpu;
};

/// Fills the drivers' and clcl's caches with what one program's jobs need.
void compile_for(const train::Workload &program, const JobMachine &machine, const JobPool &pool) {
  JobPool couples;
  for (std::size_t i = 0; i < pool.size(); i += 2)
    if (pool[i].workload == &program)
      couples.insert(couples.end(), {{&program, 256}, {pool[i + 1].workload, 256}});
  const JobPool own{{&program, 256}};
  for (const Device &device : {machine.cpu, machine.gpu})
    if (is_cpu(device)) in_turn(own, machine.plain(device))->run({0});
  two_at_a_time(couples, machine.fusing_context())->run(all_jobs(couples));
  const Environment everywhere(Variables{{"CLCL_SCHEDULE", "static"}});
  thread_for_each_job(own, Context())->run({0});
}

void compile_everywhere() {
  // A loader may have cut the list of drivers short in this process's environment.
  const std::string drivers = "OCL_ICD_FILENAMES=" + exec::join(exec::driver_libraries(), ":");
  std::vector<std::vector<std::string>> commands;
  for (std::size_t part = 0; part < train::held_out_set().size(); part++)
    commands.push_back({"timeout", "12", "env", drivers, "CLCL_STAGING=0",
                        fmt::format("{}={}", part_variable, part),
                        std::filesystem::read_symlink("/proc/self/exe"), "jobs"});
  train::compile_in_processes(commands);
}

/// A contender, and its results by mix size and round.
struct JobEntrant {
  std::string method, devices;
  OwnedDispatcher dispatcher;
  std::array<std::vector<double>, mix_sizes.size()> makespans = {}, antts = {};
};

std::vector<JobEntrant> enter_all(JobMachine &machine, const JobPool &pool) {
  const PlainDevices plain{machine.plain(machine.gpu), machine.plain(machine.cpu)};
  const std::string gpu = machine.gpu.name, both = describe({machine.cpu, machine.gpu});
  const std::string all = describe(devices());
  const bool real = is_gpu(machine.gpu);
  std::vector<JobEntrant> entrants;
  entrants.push_back({"in turn", gpu, in_turn(pool, plain.gpu)});
  entrants.push_back({"first come, first served", both, first_come_first_served(pool, plain)});
  entrants.push_back({"affinity alone", both, by_affinity(pool, plain, machine.affinities(pool))});
  entrants.push_back(
      {"a queue a job", gpu,
       queue_for_each_job(pool, plain.gpu, real ? QueueStyle::Plain : QueueStyle::OneAtATime)});
  if (real)
    entrants.push_back({"a queue a job, pinned arrays", gpu,
                        queue_for_each_job(pool, plain.gpu, QueueStyle::Pinned)});
  entrants.push_back({"always fusing", gpu, two_at_a_time(pool, machine.fusing_context())});
  entrants.push_back(
      {"clcl run, a queue a job", all,
       queue_for_each_job(pool, on_compound_device(job_source()), QueueStyle::Plain)});
  entrants.push_back({"clcl C++, a thread a job", all, thread_for_each_job(pool, Context())});
  return entrants;
}

/// Runs the contenders, of which the first is the baseline, and checks every job.
class JobContest {
public:
  JobContest(JobMachine &machine, const JobPool &pool)
      : pool_(pool), reference_(in_turn(pool, machine.plain(machine.gpu))),
        entrants_(enter_all(machine, pool)), alone_(pool.size(), INFINITY) {
    reference_->run(all_jobs(pool));
  }

  void warm_up() {
    const JobMix all = all_jobs(pool_);
    for (JobEntrant &entrant : entrants_)
      for (int pass = 0; pass < 2; pass++) {
        checked(entrant, {all.begin(), all.begin() + mix_sizes.back()});
        checked(entrant, {all.end() - mix_sizes.back(), all.end()});
      }
    for (int pass = 0; pass < 3; pass++) {
      std::vector<double> times = entrants_[0].dispatcher->run(all);
      std::adjacent_difference(times.begin(), times.end(), times.begin());
      for (const std::size_t job : all) alone_[job] = std::min(alone_[job], times[job]);
    }
  }

  /// One new mix of each size.
  void play_round() {
    for (std::size_t s = 0; s < mix_sizes.size(); s++) {
      const JobMix mix = draw_mix(pool_, mix_sizes[s], random_);
      for (JobEntrant &entrant : entrants_) {
        const std::vector<double> times = checked(entrant, mix);
        if (times.empty()) continue;
        double sum = 0;
        for (std::size_t i = 0; i < mix.size(); i++) sum += times[i] / alone_[mix[i]];
        entrant.makespans[s].push_back(std::ranges::max(times));
        entrant.antts[s].push_back(sum / double(mix.size()));
      }
    }
  }

  void print(const Referee &referee) const;
  /// Throws if a contender failed.
  void conclude() const {
    if (!failures_.empty()) throw std::runtime_error(failures_.begin()->second);
  }

private:
  /// Empty once the contender has failed. The others go on, unless it was the baseline.
  std::vector<double> checked(JobEntrant &entrant, const JobMix &mix) try {
    if (failures_.contains(&entrant)) return {};
    std::vector<double> times = entrant.dispatcher->run(mix);
    exec::parallel_for(mix.size(), exec::host_cores(), [&](std::size_t i) {
      if (const JobArrays &job = entrant.dispatcher->job(mix[i]);
          !job.matches(reference_->job(mix[i])))
        throw std::runtime_error("wrong result of " + job.workload->kernel);
    });
    return times;
  } catch (const std::exception &error) {
    if (&entrant == entrants_.data()) throw;
    failures_[&entrant] = entrant.method + ": " + error.what();
    return {};
  }

  const JobPool &pool_;
  OwnedDispatcher reference_;
  std::vector<JobEntrant> entrants_;
  std::vector<double> alone_; ///< Each job's seconds by itself on the GPU.
  std::map<const JobEntrant *, std::string> failures_;
  std::mt19937 random_{11};
};

double geometric_mean(const std::vector<double> &values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / double(values.size()));
}

void JobContest::print(const Referee &referee) const {
  std::string heading, throughputs, turnarounds;
  const auto cell = [](double value) { return fmt::format("{:8.2f}", value); };
  for (const std::size_t size : mix_sizes) heading += fmt::format("{:8}", size);
  const JobEntrant &baseline = entrants_[0];
  for (const JobEntrant &entrant : entrants_) {
    if (failures_.contains(&entrant)) continue;
    std::vector<double> stps, antts, shares;
    throughputs += fmt::format("  {:30}", entrant.method);
    turnarounds += fmt::format("  {:30}", entrant.method);
    for (std::size_t s = 0; s < mix_sizes.size(); s++) {
      stps.push_back(geometric_mean(baseline.makespans[s]) / geometric_mean(entrant.makespans[s]));
      antts.push_back(geometric_mean(entrant.antts[s]));
      shares.push_back(antts[s] / geometric_mean(baseline.antts[s]));
      throughputs += cell(stps[s]);
      turnarounds += cell(antts[s]);
      referee.record(std::to_string(mix_sizes[s]), {entrant.method, entrant.devices},
                     entrant.makespans[s], stps[s], "ANTT " + fixed(antts[s], 2));
    }
    const std::string note = entrant.dispatcher->note();
    throughputs += fmt::format("{}  {}{}\n", cell(geometric_mean(stps)), entrant.devices,
                               note.empty() ? "" : " [" + note + "]");
    turnarounds += fmt::format("{}{:7.0f}%\n", cell(geometric_mean(antts)),
                               100 - 100 * geometric_mean(shares));
  }
  std::vector<double> alone = alone_;
  std::ranges::sort(alone);
  fmt::print("  Alone on the GPU, a job takes {:.2f} to {:.2f} ms, and {:.2f} in the median.\n"
             "  Geometric means of {} mixes of each size:\n"
             "  {:30}{}    mean\n{}  {:30}{}    mean   lower\n{}\n",
             1e3 * alone.front(), 1e3 * alone.back(), 1e3 * alone[alone.size() / 2],
             baseline.antts[0].size(), "throughput (STP), by jobs", heading, throughputs,
             "turnaround (ANTT), by jobs", heading, turnarounds);
  std::fflush(stdout);
}

void run_jobs(const Referee &referee) {
  const train::Allowance time(last_start_seconds);
  JobMachine machine;
  const std::size_t largest = is_gpu(machine.gpu) ? 2048 : 256;
  const JobPool pool = make_pool(largest);
  if (const char *part = std::getenv(part_variable))
    return compile_for(train::held_out_set()[std::stoul(part)], machine, pool);

  fmt::print("jobs: mixes from {} jobs of {} programs, n = {} to {}, host to host\n", pool.size(),
             train::held_out_set().size(), largest / 16, largest);
  const auto step = [&](const char *done) {
    fmt::print("  {} after {:.1f} s\n", done, time.elapsed());
    std::fflush(stdout);
  };
  if (exec::host_cores() > 2) compile_everywhere();
  step("Compiled");
  JobContest contest(machine, pool);
  step("Set up");
  contest.warm_up();
  step("Warmed up");
  for (std::size_t round = 0; round < least_rounds || (round < most_rounds && !time.over());
       round++)
    contest.play_round();
  contest.print(referee);
  contest.conclude();
}

const Registration jobs_registration("jobs", run_jobs);

} // namespace
} // namespace clcl::bench
