// Compute-bound kernels under the default schedule. Beside a far slower device, or one that shares
// its cores, these show what such a neighbour costs.
#include "compound.hpp"
#include "scramble.hpp"
#include "workload.hpp"

#include <optional>
#include <random>

namespace clcl::bench {
namespace {

void compute_again(const Referee &referee, Scramble::Load load) {
  Scramble job(load, devices());
  const Crew &crew = job.crew();
  const Device &best = crew.devices[crew.best];
  const std::string source = Scramble::source(), all = describe(devices());
  const test::PlainProgram plain(plain_handle(best), source, distinct_option());
  const ReportFile report;
  std::optional compound = on_compound_device(source, report.request());
  const Context context;
  const Kernel kernel(Program::from_source(context, source, distinct_option()), "scramble");

  referee.hold({job.description(),
                {{"plain OpenCL", best.name, [&] { job.run(plain); }},
                 {"by hand", describe(crew.devices), job.by_hand(crew.devices.size())},
                 {"clcl, unmodified program", all, [&] { job.run(*compound); },
                  [&](const Outcome &) {
                    compound.reset();
                    return describe_shares(report.read());
                  }},
                 {"clcl, own interface", all, [&] { job.run(context, kernel); },
                  [&](const Outcome &) { return describe_shares(context.report()); }}},
                [&] { return job.check(); }});
}

void compute_first(const Referee &referee) {
  Scramble job(Scramble::Load::Even, devices());
  const Device &best = job.crew().devices[job.crew().best];
  const std::string all = describe(devices());
  // Drivers keep compiled kernels on disk, so a variant has to be new to the machine.
  std::random_device random;
  const auto unseen = [&] { return Scramble::source(random()); };
  const auto rebuild = [&](test::PlainProgram &plain) {
    plain.program = cl::Program(plain.context, unseen(), true);
  };
  test::PlainProgram plain(plain_handle(best), unseen(), "");
  test::PlainProgram compound = on_compound_device(unseen());
  const Context context;
  std::optional<Kernel> kernel;

  referee.hold(
      {.description = job.description() + ", the first launch of a kernel never seen before",
       .contenders = {{.method = "plain OpenCL",
                       .devices = best.name,
                       .run = [&] { job.run(plain); },
                       .prepare = [&] { rebuild(plain); }},
                      {.method = "clcl, unmodified program",
                       .devices = all,
                       .run = [&] { job.run(compound); },
                       .prepare = [&] { rebuild(compound); }},
                      {.method = "clcl, own interface",
                       .devices = all,
                       .run = [&] { job.run(context, *kernel); },
                       .note = [&](const Outcome &) { return describe_shares(context.report()); },
                       .prepare =
                           [&] {
                             kernel.emplace(Program::from_source(context, unseen()), "scramble");
                           }}},
       .check = [&] { return job.check(); },
       .warm_ups = 0,
       .seconds = 5});
}

const Registration even_compute("compute-even", [](const Referee &referee) {
  compute_again(referee, Scramble::Load::Even);
});
const Registration growing_compute("compute-growing", [](const Referee &referee) {
  compute_again(referee, Scramble::Load::Growing);
});
const Registration first_compute("compute-first", compute_first);

} // namespace
} // namespace clcl::bench
