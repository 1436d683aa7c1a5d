// The host code of the lm-osem example, written against OpenCL itself.
#pragma once

#include "by_hand.hpp"

#include <lm-osem/device_code.hpp>
#include <lm-osem/scan.hpp>

namespace clcl::bench {

inline const std::string osem_kernels = std::string(osem::add_error_source) + osem::add_source +
                                        osem::normalise_source + osem::update_source + R"(
  kernel void add_errors(global const Event *events, int count, Size size,
                         global const float *image, global float *error) {
    if (get_global_id(0) < count) add_error(events[get_global_id(0)], size, image, error);
  }
  kernel void add_block(global float *error, int first, int count, global const float *part) {
    int i = get_global_id(0);
    if (i < count) error[first + i] = add(error[first + i], part[i]);
  }
  kernel void update_block(global float *image, int first, int count, global const float *error,
                           global const float *normalisation) {
    int i = get_global_id(0);
    if (i < count)
      image[first + i] = update(image[first + i], normalise(error[first + i], normalisation[i]));
  })";

/// One device, with both images in full. It updates the voxels from `first` to `end`.
class OsemWorker {
public:
  OsemWorker(const Device &device, const osem::Scan &scan, std::size_t first, std::size_t end)
      : plain_(plain_handle(device), osem_kernels, distinct_option()), scan_(scan), first_(first),
        count_(end - first) {
    write(normalisation_, 0, count_, &scan.normalisation[first]);
  }

  void reset() const {
    plain_.queue.enqueueFillBuffer(image_, scan_.first_guess, 0, bytes(voxels_));
  }

  /// A subset's buffer is kept from run to run.
  void upload(std::size_t subset, std::span<const osem::Event> events) {
    if (subset == subsets_.size())
      subsets_.emplace_back(plain_.context, CL_MEM_READ_ONLY, events.size_bytes());
    plain_.queue.enqueueWriteBuffer(subsets_[subset], CL_FALSE, 0, events.size_bytes(),
                                    events.data());
  }

  void compute_error(std::size_t subset, std::size_t events) {
    plain_.queue.enqueueFillBuffer(error_, 0.0F, 0, bytes(voxels_));
    launch(add_errors_, events, subsets_[subset], cl_int(events), scan_.size, image_, error_);
  }

  /// Fetches the parts of the error image that belong to other devices.
  void export_error(osem::Image &error) const {
    read(error_, 0, first_, error.data());
    read(error_, first_ + count_, voxels_ - first_ - count_, error.data() + first_ + count_);
  }

  void import_error(const osem::Image &error) {
    write(part_, 0, count_, &error[first_]);
    launch(add_block_, count_, error_, cl_int(first_), cl_int(count_), part_);
  }

  void update() {
    launch(update_, count_, image_, cl_int(first_), cl_int(count_), error_, normalisation_);
  }

  void export_image(osem::Image &image) const { read(image_, first_, count_, &image[first_]); }

  void import_image(const osem::Image &image) const {
    write(image_, 0, first_, image.data());
    write(image_, first_ + count_, voxels_ - first_ - count_, image.data() + first_ + count_);
  }

  static double events_per_second(const Device &device, const osem::Scan &scan) {
    OsemWorker worker(device, scan, 0, osem::voxel_count(scan.size));
    const std::size_t events = scan.subsets[0].size();
    worker.reset();
    worker.upload(0, scan.subsets[0]);
    return pace([&](std::size_t count) {
      for (std::size_t done = 0; done < count; done += events)
        worker.compute_error(0, std::min(count - done, events));
      worker.plain_.queue.finish();
    });
  }

private:
  static std::size_t bytes(std::size_t floats) { return floats * sizeof(float); }

  void write(const cl::Buffer &to, std::size_t first, std::size_t count, const float *from) const {
    if (count > 0) plain_.queue.enqueueWriteBuffer(to, CL_FALSE, bytes(first), bytes(count), from);
  }

  void read(const cl::Buffer &from, std::size_t first, std::size_t count, float *to) const {
    if (count > 0) plain_.queue.enqueueReadBuffer(from, CL_TRUE, bytes(first), bytes(count), to);
  }

  void launch(cl::Kernel &kernel, std::size_t items, const auto &...arguments) const {
    constexpr std::size_t group = 128;
    cl_uint index = 0;
    (kernel.setArg(index++, arguments), ...);
    plain_.queue.enqueueNDRangeKernel(kernel, {}, (items + group - 1) / group * group, group);
  }

  test::PlainProgram plain_;
  const osem::Scan &scan_;
  std::size_t first_, count_, voxels_ = osem::voxel_count(scan_.size);
  cl::Buffer image_{plain_.context, CL_MEM_READ_WRITE, bytes(voxels_)};
  cl::Buffer error_{plain_.context, CL_MEM_READ_WRITE, bytes(voxels_)};
  cl::Buffer part_{plain_.context, CL_MEM_READ_ONLY, bytes(count_)};
  cl::Buffer normalisation_{plain_.context, CL_MEM_READ_ONLY, bytes(count_)};
  std::vector<cl::Buffer> subsets_;
  cl::Kernel add_errors_{plain_.program, "add_errors"};
  cl::Kernel add_block_{plain_.program, "add_block"};
  cl::Kernel update_{plain_.program, "update_block"};
};

/// A worker and a thread for each device. They meet twice a subset.
class OsemByHand {
public:
  OsemByHand(const Crew &crew, const osem::Scan &scan)
      : scan_(scan), rates_(crew.rates),
        errors_(rates_.size(), osem::Image(osem::voxel_count(scan.size))), team_(rates_.size()) {
    const std::vector<std::size_t> bounds = divide(osem::voxel_count(scan.size), rates_);
    for (std::size_t d = 0; d < rates_.size(); d++)
      workers_.emplace_back(crew.devices[d], scan, bounds[d], bounds[d + 1]);
  }

  void run(std::size_t iterations, osem::Image &image) {
    const std::size_t subsets = scan_.subsets.size(), steps = iterations * subsets;
    for (std::size_t step = 0; step < steps; step++) {
      team_.run([&](std::size_t d) {
        const std::span events(scan_.subsets[step % subsets]);
        const std::vector<std::size_t> bounds = divide(events.size(), rates_);
        const std::span share = events.subspan(bounds[d], bounds[d + 1] - bounds[d]);
        if (step == 0) workers_[d].reset();
        if (step > 0) workers_[d].import_image(image);
        if (step < subsets) workers_[d].upload(step, share);
        workers_[d].compute_error(step % subsets, share.size());
        workers_[d].export_error(errors_[d]);
      });
      team_.run([&](std::size_t d) {
        for (std::size_t other = 0; other < workers_.size(); other++)
          if (other != d) workers_[d].import_error(errors_[other]);
        workers_[d].update();
        if (workers_.size() > 1 || step == steps - 1) workers_[d].export_image(image);
      });
    }
  }

private:
  const osem::Scan &scan_;
  std::vector<double> rates_;
  std::vector<OsemWorker> workers_;
  std::vector<osem::Image> errors_;
  Team team_;
};

} // namespace clcl::bench
