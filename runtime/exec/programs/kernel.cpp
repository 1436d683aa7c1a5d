#include "exec/programs/kernel.hpp"

#include "exec/programs/variants.hpp"
#include "metadata/digest.hpp"
#include "plan/local_size.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::exec {

Kernel::Kernel(Program &program, const metadata::Kernel &metadata)
    : program_(program), metadata_(metadata),
      key_(metadata::short_digest(metadata.name +
                                  (program.source() ? program.source()->identity : ""))),
      record_(members().recorder().with(
          [&](Recording &all) -> KernelRecord & { return all.kernel(metadata.name); })),
      uses_(metadata.parameters.size()), lookups_(metadata::lookups(metadata)),
      slots_(members().size()), plans_(metadata) {
  if (metadata.rewritten)
    learning_ = {.store = program.timings(),
                 .history = &program.timings()->history(metadata.name),
                 .work_parameters = metadata::dependencies(metadata).of_work};
  constexpr std::uint64_t largest_type = sizeof(cl_long16);
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    uses_[i].kind = metadata.parameters[i].kind;
    // A buffer must not move to better aligned memory once its address may have been stored.
    if (!metadata.rewritten || is_image(metadata.parameters[i].kind) ||
        may_store_addresses(metadata))
      uses_[i].alignment = largest_type;
  }
  for (const metadata::Access &access : metadata.accesses) {
    Use &use = uses_[access.parameter];
    use.writes = use.writes || access.kind != metadata::AccessKind::Read;
    const std::uint64_t size = access.size != 0 ? access.size : largest_type;
    use.alignment =
        std::max<std::uint32_t>(use.alignment, std::bit_ceil(std::min(size, largest_type)));
  }
  if (metadata.places && may_split(metadata) && members().settings().specialize != When::Never)
    variants_ = std::make_unique<Variants>(*this);
}

Kernel::~Kernel() = default;

Kernel::Instance Kernel::instantiate(const Device &device, cl_program program,
                                     const std::string &name) {
  const std::string what = "creating the kernel on " + device.label();
  Instance instance{create(what, device.cl().clCreateKernel, program, name.c_str())};
  const auto ask = device.cl().clGetKernelWorkGroupInfo;
  instance.largest_group = demand<std::size_t>(what, ask, instance.kernel.get(), device.info().id,
                                               CL_KERNEL_WORK_GROUP_SIZE);
  instance.local_memory = demand<cl_ulong>(what, ask, instance.kernel.get(), device.info().id,
                                           CL_KERNEL_LOCAL_MEM_SIZE);
  return instance;
}

Kernel::Instance &Kernel::make_instance(Device &device) {
  Slot &slot = slots_[device.index()];
  const Build &build = program_.request(device).get();
  if (!build.program)
    throw Error(build.status, fmt::format("{} cannot build it: {}", device.label(), build.log));
  const Lock lock(slot.mutex);
  if (slot.made) return slot.instance;
  slot.instance = instantiate(device, build.program.get(), name());
  slot.made = true;
  return slot.instance;
}

bool Kernel::takes_value(std::size_t parameter, std::size_t size, const void *value) {
  Device &device = program_.first_device();
  Slot &slot = slots_[device.index()];
  const Lock lock(slot.mutex);
  if (!slot.trial)
    slot.trial = create("creating the kernel", device.cl().clCreateKernel,
                        program_.request(device).get().program.get(), name().c_str());
  return device.cl().clSetKernelArg(slot.trial.get(), parameter, size, value) == CL_SUCCESS;
}

// Each device has its own program-scope variables and addresses, and source that was not rewritten
// may mean something else on each.
bool Kernel::tied() const {
  return !metadata_.rewritten || metadata_.hazard == metadata::Hazard::ProgramVariable ||
         metadata_.addresses == metadata::AddressUse::Stores;
}

Device &Kernel::query_device() {
  if (tied()) return program_.first_device();
  for (const std::size_t index : members().ranking()) {
    Device &device = members().device(index);
    if (device.failed()) continue;
    try {
      instance(device);
      return device;
    } catch (const Error &) {
      // A launch that needs this device will report it.
    }
  }
  return program_.first_device();
}

bool Kernel::accepts(const Device &device, const plan::Index3 &local) const {
  const DeviceInfo &info = device.info();
  // What a remote device prints stays on its server.
  if (device.failed() ||
      ((tied() || (metadata_.prints && info.remote)) && &device != &program_.first_device()) ||
      local[0] * local[1] * local[2] > info.largest_group ||
      !std::ranges::equal(local, info.largest_group_sizes, std::less_equal{}))
    return false;
  if (metadata_.relies_on_vendor &&
      !plan::has(members().model().twins(program_.first_device().index()), device.index()))
    return false;
  const Slot &slot = slots_[device.index()];
  if (!slot.has_refused) return true;
  const Lock lock(slot.mutex);
  const auto refusal = slot.refusals.find(local);
  return refusal == slot.refusals.end() || launches_ >= refusal->second.next_try;
}

// Drivers give the same codes for a passing shortage as for a launch that can never run, so only
// another try tells them apart.
void Kernel::refused(const Device &device, const plan::Index3 &local, const Error &error) {
  Slot &slot = slots_[device.index()];
  if (!slot.has_refused.exchange(true))
    warn(fmt::format("kernel '{}' goes on without a device: {}", name(), error.what()));
  const Lock lock(slot.mutex);
  Refusal &refusal = slot.refusals[local];
  if (launches_ < refusal.next_try) return;
  const bool again = launches_ < refusal.next_try + refusal.pause;
  refusal.pause = again ? 4 * refusal.pause : 2;
  refusal.next_try = launches_ + refusal.pause;
}

void Kernel::count_sample() {
  constexpr Time time_between_samples = 250'000'000;
  if (sample_due_) sampled_at_ = now();
  ++samples_;
  sample_due_ = samples_ < 8 ||
                (samples_ % 256 == 0 &&
                 (std::has_single_bit(samples_) || now() - sampled_at_ > time_between_samples));
}

plan::Index3 Kernel::open_local_size(const plan::Index3 &global) {
  if (last_open_.first == global) return last_open_.second;
  plan::GroupLimits limits{instance(query_device()).largest_group, {SIZE_MAX, SIZE_MAX, SIZE_MAX}};
  std::uint64_t units = 0;
  for (std::size_t i = 0; i < members().size(); ++i) {
    const DeviceInfo &info = members().device(i).info();
    units += info.compute_units;
    limits.items = std::min(limits.items, info.largest_group);
    for (unsigned d = 0; d < 3; ++d)
      limits.sizes[d] = std::min<std::uint64_t>(limits.sizes[d], info.largest_group_sizes[d]);
  }
  // A small range gets smaller groups, so that all compute units have some: several each if that
  // still fills their vectors, and on a CPU one each in any case.
  const bool gpu = program_.first_device().info().type == CL_DEVICE_TYPE_GPU;
  const std::uint64_t vectors = global[0] * global[1] * global[2] / (gpu ? 32 : 8);
  const std::uint64_t groups =
      std::max(std::min(4 * units, vectors), gpu ? members().size() : units);
  last_open_ = {global, plan::choose_local_size(global, limits, groups)};
  return last_open_.second;
}

} // namespace clcl::exec
