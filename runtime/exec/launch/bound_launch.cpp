#include "exec/launch/bound_launch.hpp"

#include "exec/launch/enqueue.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

using metadata::ParameterKind;

/// The least `CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE`, which drivers hold against the whole allocation.
constexpr std::uint64_t smallest_constant_limit = 64 << 10;

} // namespace

void trace_kernel(Watch &watch, Recorder &recorder, std::string name, const Device &device,
                  std::uint64_t groups) {
  watch.also_tell(
      [&recorder, name = std::move(name), index = device.index(), groups](Interval time) {
        recorder.add({Activity::Kind::Kernel, name, index, time, groups});
      });
}

void time_kernel(Watch &watch, const Kernel &kernel) {
  watch.also_tell([&recorder = kernel.members().recorder(),
                   &record = kernel.record()](const Timer &timer) {
    const Interval time = timer;
    recorder.with([&](Recording &) { ++record.timed_launches, record.timed += time.duration(); });
    recorder.add_build_time(timer.compiling());
  });
}

BoundLaunch::BoundLaunch(const Launch &launch) : launch_(launch), values_(launch.arguments.size()) {
  const metadata::Kernel &described = kernel().metadata();
  grid_.dimensions = launch.dimensions;
  grid_.offset = launch.offset;
  if (launch.local)
    grid_.local = *launch.local;
  else if (described.required_local_size)
    grid_.local = *described.required_local_size;
  else
    grid_.local = kernel().open_local_size(launch.global);
  for (unsigned d = 0; d < 3; ++d) grid_.groups[d] = launch.global[d] / grid_.local[d];

  storages_.reserve(values_.size());
  bindings_.reserve(values_.size());
  for (std::uint32_t i = 0; i < values_.size(); ++i) {
    const Argument &argument = launch.arguments[i];
    values_[i] = {std::as_bytes(std::span(argument.value)), argument.range.size()};
    Storage *storage = argument.storage.get();
    if (storage == nullptr) continue;
    const std::size_t position = std::ranges::find(storages_, storage) - storages_.begin();
    if (position == storages_.size()) storages_.push_back(storage);
    bindings_.push_back({i, std::uint32_t(position), argument.range});
  }
  for (const metadata::Lookup &lookup : kernel().lookups()) {
    const Argument &table = launch.arguments[lookup.parameter];
    values_[lookup.parameter].changes =
        std::ranges::any_of(bindings_, [&](const plan::Binding &other) {
          return storages_[other.storage] == table.storage.get() &&
                 kernel().use(other.parameter).writes && other.range.begin < table.range.end &&
                 table.range.begin < other.range.end;
        });
  }
}

std::vector<std::uint64_t> BoundLaunch::sizes() const {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(storages_.size());
  for (const Storage *storage : storages_) sizes.push_back(storage->size());
  return sizes;
}

bool BoundLaunch::at_home(const Device *device) const {
  return std::ranges::all_of(storages_, [&](const Storage *storage) ENGINE_LOCKED {
    return storage->history.at_home() &&
           (device == nullptr || storage->history.home == device->index());
  });
}

void BoundLaunch::add_claims(std::vector<Claim> &claims, bool coarse) const {
  // Which storages a stored address leads to is not known until the launches before it have run.
  if (kernel().metadata().addresses != metadata::AddressUse::None)
    claims.push_back(Claim::on_all(Claim::Everything, true));
  if (kernel().has_hidden_effects()) claims.push_back(Claim::on_all(Claim::HiddenEffects, true));
  if (coarse) {
    for (const auto &[parameter, storage, range] : bindings_)
      claims.push_back(Claim::on(*storages_[storage], range, kernel().use(parameter).writes));
    return;
  }
  // The claims have to hold whether or not the launch gets its tables, and to cover reading them.
  plan::LaunchFacts blind = facts();
  std::vector<metadata::Argument> values;
  if (!kernel().lookups().empty()) blind.arguments = values = values_;
  for (const metadata::Lookup &lookup : kernel().lookups()) {
    values[lookup.parameter].table.reset();
    if (const Argument &table = launch_.arguments[lookup.parameter]; table.storage)
      claims.push_back(Claim::on(*table.storage, table.range, false));
  }
  const std::vector<plan::Touch> &touches = kernel().plans().whole(blind);
  for (std::size_t s = 0; s < touches.size(); ++s) {
    claims.push_back(Claim::on(*storages_[s], touches[s].need.hull(), false));
    claims.push_back(Claim::on(*storages_[s], touches[s].own.hull(), true));
  }
}

bool BoundLaunch::within_limits(Device &device) const try {
  if (!kernel().is_built(device)) return true;
  const Kernel::Instance &instance = kernel().instance(device);
  std::uint64_t local_memory = instance.local_memory;
  for (const Argument &argument : launch_.arguments) local_memory += argument.local_size;
  return grid_.group_size() <= instance.largest_group && local_memory <= device.info().local_memory;
} catch (const Error &) {
  // The device lacks the kernel.
  return false;
}

bool BoundLaunch::aligned() const {
  return std::ranges::all_of(bindings_, [&](const plan::Binding &binding) {
    return storages_[binding.storage]->aligned(kernel().use(binding.parameter).alignment);
  });
}

void BoundLaunch::take_storages(Turn &turn) const {
  if (!aligned()) turn.be_alone();
  for (const plan::Binding &binding : bindings_) {
    Storage &storage = *storages_[binding.storage];
    if (!storage.on_loan.empty()) storage.on_loan = {};
    storage.require_alignment(turn.lock, kernel().use(binding.parameter).alignment);
  }
}

std::vector<Operand> BoundLaunch::operands(std::span<const plan::Touch> touches,
                                           bool writes_back) const {
  std::vector<Operand> all;
  all.reserve(touches.size());
  for (std::size_t s = 0; s < touches.size(); ++s)
    all.push_back(
        Operand::of(*storages_[s], touches[s], writes_back && storages_[s]->history.writes_back()));
  return all;
}

std::vector<Operand> BoundLaunch::coarse_operands() const {
  std::vector<Operand> all;
  all.reserve(bindings_.size());
  for (const auto &[parameter, storage, range] : bindings_)
    all.push_back({storages_[storage], range, kernel().use(parameter).writes});
  return all;
}

Device *BoundLaunch::anchored_device(std::optional<std::size_t> chosen) const {
  if (kernel().metadata().addresses == metadata::AddressUse::None) return nullptr;
  Device *loose = nullptr;
  for (const std::size_t index : memories().ranking()) {
    const Anchors &anchors = memories().anchors(index);
    if (anchors.any_firm()) return &anchors.device();
    if (anchors.any() && loose == nullptr && !anchors.device().failed()) loose = &anchors.device();
  }
  return chosen || kernel().tied() ? nullptr : loose;
}

void BoundLaunch::make_way(Turn &turn, const Device &device) const {
  if (!memories().residency(device.index()).has_room(storages_)) turn.be_alone();
}

std::vector<DeviceBuffer> BoundLaunch::allocate(Lock &lock, Device &device,
                                                std::span<const plan::Touch> touches) const {
  Residency &residency = memories().residency(device.index());
  residency.admit(lock, storages_,
                  compact(device) ? plan::windows(touches, sizes(), residency.capacity())
                                  : std::vector<Range>());
  return buffers(device);
}

std::vector<DeviceBuffer> BoundLaunch::buffers(Device &device) const {
  const metadata::Kernel &described = kernel().metadata();
  std::vector<DeviceBuffer> buffers;
  buffers.reserve(bindings_.size());
  for (const plan::Binding &binding : bindings_) {
    Storage &storage = *storages_[binding.storage];
    if (const auto &image = launch_.arguments[binding.parameter].image) {
      buffers.push_back(storage.image() ? storage.buffer(device)
                                        : storage.view_as(device, binding.range, image));
      continue;
    }
    const bool constant_part =
        described.parameters[binding.parameter].kind == ParameterKind::ConstantBuffer &&
        storage.size() > smallest_constant_limit && storage.addressable(device, binding.range) &&
        (binding.range.begin - storage.buffer(device).origin) % device.info().alignment == 0;
    buffers.push_back(!described.rewritten || constant_part ? storage.view(device, binding.range)
                                                            : storage.buffer(device));
  }
  return buffers;
}

void BoundLaunch::set_arguments(Device &device, ArgumentSetter &setter,
                                std::span<const DeviceBuffer> buffers,
                                const plan::Index3 &first_group) const {
  exec::set_arguments(launch_, grid_, device, setter, first_group,
                      [&](const Argument &, std::size_t n) -> auto & { return buffers[n]; });
}

Completion BoundLaunch::enqueue(Lane &lane, std::span<const DeviceBuffer> buffers,
                                const plan::Box &box, Watch watch) const {
  if (Recorder &recorder = memories().recorder(); recorder.tracing())
    trace_kernel(watch, recorder, kernel().name(), lane.device(),
                 box.count[0] * box.count[1] * box.count[2]);
  const auto [completion, specialized] =
      exec::enqueue_kernel(launch_, grid_, lane, box, std::move(watch),
                           [&](const Argument &, std::size_t n) -> auto & { return buffers[n]; });
  ++enqueued_;
  if (specialized) specialized_ = true;
  return completion;
}

bool BoundLaunch::verifies_variant(const Device &device) const {
  const Variants *variants = variants_for(launch_, device);
  return memories().settings().verify && variants != nullptr && !kernel().has_hidden_effects() &&
         kernel().metadata().hazard == metadata::Hazard::None &&
         variants->may_pick(device, facts_of(launch_, grid_));
}

void BoundLaunch::lose_results() const {
  const std::vector<plan::Touch> &touches = kernel().plans().whole(facts());
  for (std::size_t s = 0; s < touches.size(); ++s) storages_[s]->lose(touches[s].own);
}

} // namespace clcl::exec
