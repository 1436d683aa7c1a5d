#include "exec/programs/program.hpp"

#include "exec/drivers/introspection.hpp"
#include "exec/programs/variants.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {

Program::Program(std::shared_ptr<Members> members, Recipe recipe)
    : members_(std::move(members)), recipe_(std::move(recipe)), builds_(members_->size()) {}

Program::~Program() {
  if (timings_) timings_->save();
}

std::shared_ptr<Program> Program::build(std::shared_ptr<Members> members, const Rewritten &source,
                                        std::string_view options) {
  const ExitDelay delay;
  Recipe recipe = rewritten_recipe(source, options, members->settings());
  std::shared_ptr<Program> program(new Program(std::move(members), std::move(recipe)));
  program->log_ = source.log;
  const Members &all = program->members();
  const std::string identity = fmt::format("{}\n{} {}", source.metadata.source_digest,
                                           join(source.metadata.build_options, " "), options);
  program->source_ =
      std::make_shared<ProgramSource>(ProgramSource{source, std::string(options), identity});
  program->timings_ =
      TimingStore::open(all.settings(), identity + '\n' + all.model().identity(), all.size());

  // Other devices build beside the first if they are likely to get work. Its twins take no longer,
  // so they are waited for, and can share the very first launch, unless earlier runs left them
  // idle.
  const bool splittable = std::ranges::any_of(
      source.metadata.kernels, [](const metadata::Kernel &kernel) { return may_split(kernel); });
  plan::DeviceSet twins = splittable ? all.model().twins(all.ranking()[0]) : 0;
  if (!program->timings_->is_new() && !all.settings().schedule) twins &= program->timings_->used();
  const plan::DeviceSet wanted = splittable && all.settings().schedule
                                     ? ~plan::DeviceSet()
                                     : twins | program->timings_->used();
  const Time start = now();
  program->request(all.primary());
  program->adopt(source.metadata);
  for (const std::size_t index : all.ranking()) {
    if (!plan::has(wanted, index) && index != all.primary().index()) continue;
    program->request(all.device(index));
    for (const auto &kernel : program->kernels_)
      if (kernel->variants() != nullptr) kernel->variants()->preload(all.device(index));
  }
  program->build_first();
  if (TimingStore &timings = *program->timings_; timings.is_new()) {
    const Lock lock(timings.mutex());
    timings.note_build(seconds(now() - start));
  }
  for (const std::size_t index : all.ranking())
    if ((twins >> index & 1) != 0) program->request(all.device(index)).wait();
  return program;
}

std::shared_ptr<Program> Program::pass_through(std::shared_ptr<Members> members, Recipe recipe,
                                               const std::string &reason, const Signatures &known) {
  const ExitDelay delay;
  std::shared_ptr<Program> program(new Program(std::move(members), std::move(recipe)));
  program->adopt(introspect(program->build_first(), reason, known));
  return program;
}

cl_program Program::build_first() {
  for (const std::size_t index : members_->ranking()) {
    if (members_->device(index).failed() && index != members_->primary().index()) continue;
    const Build &build = request(members_->device(index)).get();
    if (!build.program) continue;
    log_ += build.log;
    first_ = index;
    return build.program.get();
  }
  const Build &first = request(members_->primary()).get();
  throw Error(first.status, first.log);
}

void Program::adopt(metadata::Program metadata) {
  metadata_ = std::move(metadata);
  for (const metadata::Kernel &kernel : metadata_.kernels)
    kernels_.push_back(std::make_unique<Kernel>(*this, kernel));
}

std::shared_ptr<Kernel> Program::kernel(std::string_view name) {
  for (const auto &kernel : kernels_)
    if (kernel->name() == name) return {shared_from_this(), kernel.get()};
  return nullptr;
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const auto &kernel : kernels_) names.push_back(kernel->name());
  return names;
}

std::shared_future<Build> Program::request(Device &device) {
  const Lock lock(mutex_);
  std::shared_future<Build> &build = builds_[device.index()];
  if (build.valid()) return build;
  auto promise = std::make_shared<std::promise<Build>>();
  const std::shared_future<Build> future = promise->get_future().share();
  device.background().post([promise, recipe = recipe_, &device, &recorder = members_->recorder()] {
    const Time start = now();
    Build result;
    try {
      result = recipe(device);
    } catch (...) {
      const Error error = current_error();
      result = {nullptr, error.code(), error.what()};
    }
    recorder.add({Activity::Kind::Build, {}, device.index(), {start, now()}});
    promise->set_value(std::move(result));
  });
  return build = future;
}

void Program::store_binary() try {
  const ExitDelay delay;
  const auto &store = request(first_device()).get().store_binary;
  // PoCL can crash if it makes a binary on two threads, or while one of its kernels is running.
  if (!store || std::ranges::any_of(kernels_, &Kernel::launched) || stored_binary_.exchange(true))
    return;
  const Time start = now();
  store();
  members_->recorder().add({Activity::Kind::Build, {}, first_, {start, now()}});
} catch (const Error &) {
  // Later builds start from the source.
}

bool Program::ready(const Device &device) {
  const Lock lock(mutex_);
  const std::shared_future<Build> &build = builds_[device.index()];
  return build.valid() && build.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

} // namespace clcl::exec
