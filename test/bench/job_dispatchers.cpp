#include "compound.hpp"
#include "job_pool.hpp"
#include "workload.hpp"

#include <atomic>
#include <cstring>
#include <mutex>

namespace clcl::bench {
namespace {

cl::NDRange plain_range(const std::vector<std::size_t> &sizes) {
  return sizes.size() == 1 ? cl::NDRange(sizes[0]) : cl::NDRange(sizes[0], sizes[1]);
}

/// A job's kernel and buffers on one device. `in_place`, they are the job's own arrays.
class PlainJob {
public:
  PlainJob(const JobArrays &job, const test::PlainProgram &device, bool in_place)
      : job_(job), in_place_(in_place), kernel_(device.program, job.workload->kernel.c_str()),
        global_(plain_range(job.workload->global(job.n))) {
    for (std::size_t i = 0; i < job.size(); i++) {
      buffers_.emplace_back(device.context,
                            (job.is_output(i) ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY) |
                                (in_place ? CL_MEM_USE_HOST_PTR : 0),
                            job.bytes(i), in_place ? job.data[i].get() : nullptr);
      kernel_.setArg(i, buffers_[i]);
    }
    kernel_.setArg(job.size(), cl_int(job.n));
  }

  void run(const cl::CommandQueue &queue) {
    for (std::size_t i = 0; i < job_.size(); i++)
      if (!job_.is_output(i) && !in_place_)
        queue.enqueueWriteBuffer(buffers_[i], CL_FALSE, 0, job_.bytes(i), job_.data[i].get());
    kernel_.setArg(job_.size() + 1, job_.bias);
    queue.enqueueNDRangeKernel(kernel_, cl::NullRange, global_, plain_range(job_.workload->local));
    for (std::size_t i = 0; i < job_.size(); i++) {
      if (!job_.is_output(i)) continue;
      if (in_place_)
        queue.enqueueUnmapMemObject(
            buffers_[i],
            queue.enqueueMapBuffer(buffers_[i], CL_TRUE, CL_MAP_READ, 0, job_.bytes(i)));
      else
        queue.enqueueReadBuffer(buffers_[i], CL_TRUE, 0, job_.bytes(i), job_.data[i].get());
    }
  }

private:
  const JobArrays &job_;
  bool in_place_;
  cl::Kernel kernel_;
  cl::NDRange global_;
  std::vector<cl::Buffer> buffers_;
};

/// A thread for each device, of which the second works in place. A job goes to the device that
/// `on_cpu` names, or without that list to the first that is free.
class ThreadForEachDevice : public Dispatcher {
public:
  ThreadForEachDevice(const JobPool &pool, std::vector<test::PlainProgram> devices,
                      std::vector<bool> on_cpu = {})
      : Dispatcher(pool), devices_(std::move(devices)), on_cpu_(std::move(on_cpu)) {
    for (std::size_t d = 0; d < devices_.size(); d++)
      for (const JobArrays &job : jobs_) bound_[d].emplace_back(job, devices_[d], d == 1);
  }

  void settle() override {
    for (const test::PlainProgram &device : devices_) device.queue.finish();
  }
  std::string note() const override {
    if (devices_.size() == 1) return {};
    return fixed(100.0 * runs_[1] / (runs_[0] + runs_[1]), 0) + "% of jobs on the CPU";
  }

private:
  void prepare(const JobMix &) override { next_ = 0; }
  std::size_t threads(const JobMix &) const override { return devices_.size(); }
  void work(const JobMix &mix, std::size_t device) override {
    for (std::size_t own = 0;;) {
      const std::size_t position = on_cpu_.empty() ? next_++ : own++;
      if (position >= mix.size()) return;
      if (!on_cpu_.empty() && on_cpu_[mix[position]] != (device == 1)) continue;
      bound_[device][mix[position]].run(devices_[device].queue);
      finished(position);
      runs_[device]++;
    }
  }

  std::vector<test::PlainProgram> devices_;
  std::vector<bool> on_cpu_;
  std::array<std::vector<PlainJob>, 2> bound_;
  std::array<std::size_t, 2> runs_{};
  std::atomic<std::size_t> next_ = 0;
};

class QueueForEachJob : public Dispatcher {
public:
  QueueForEachJob(const JobPool &pool, const test::PlainProgram &device, QueueStyle style)
      : Dispatcher(pool), device_(device), style_(style) {
    for (JobArrays &job : jobs_) {
      if (style == QueueStyle::Pinned)
        for (std::size_t i = 0; i < job.size(); i++) pin(job.data[i], job.bytes(i));
      bound_.emplace_back(job, device, false);
    }
  }

private:
  void pin(std::shared_ptr<std::byte> &array, std::size_t size) const {
    const cl::Buffer buffer(device_.context, CL_MEM_ALLOC_HOST_PTR, size);
    void *mapped = device_.queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE, 0, size);
    std::memcpy(mapped, array.get(), size);
    array.reset(static_cast<std::byte *>(mapped), [buffer, queue = device_.queue](std::byte *data) {
      clEnqueueUnmapMemObject(queue(), buffer(), data, 0, nullptr, nullptr);
      clFinish(queue());
    });
  }

  void prepare(const JobMix &mix) override {
    while (queues_.size() < mix.size()) queues_.emplace_back(device_.context);
  }
  std::size_t threads(const JobMix &mix) const override { return mix.size(); }
  void work(const JobMix &mix, std::size_t position) override {
    std::unique_lock lock(turn_, std::defer_lock);
    if (style_ == QueueStyle::OneAtATime) lock.lock();
    bound_[mix[position]].run(queues_[position]);
    finished(position);
  }

  test::PlainProgram device_;
  QueueStyle style_;
  std::vector<PlainJob> bound_;
  std::vector<cl::CommandQueue> queues_;
  std::mutex turn_;
};

class ThroughClcl : public Dispatcher {
public:
  ThroughClcl(const JobPool &pool, const Context &context, bool in_pairs)
      : Dispatcher(pool), context_(context), in_pairs_(in_pairs) {
    const Program program = Program::from_source(context, job_source());
    for (const JobArrays &job : jobs_) {
      kernels_.emplace_back(program, job.workload->kernel);
      std::vector<Buffer> &own = buffers_.emplace_back();
      for (std::size_t i = 0; i < job.size(); i++)
        own.push_back(Buffer::wrap(context, job.data[i].get(), job.bytes(i)));
    }
  }

  void settle() override { context_.finish(); }
  std::string note() const override {
    const Report report = context_.report();
    double launches = 0, fused = 0;
    for (const KernelReport &kernel : report.kernels) {
      launches += double(kernel.launches);
      fused += double(kernel.fused_launches);
    }
    return describe_shares(report) + ", " + fixed(100 * fused / launches, 0) + "% fused";
  }

private:
  /// The inputs count as new, so no device has them.
  void prepare(const JobMix &mix) override {
    for (const std::size_t index : mix)
      for (std::size_t i = 0; i < jobs_[index].size(); i++)
        if (!jobs_[index].is_output(i)) buffers_[index][i].acquire(Buffer::Use::ReadWrite);
  }
  std::size_t threads(const JobMix &mix) const override { return in_pairs_ ? 1 : mix.size(); }
  void work(const JobMix &mix, std::size_t thread) override {
    if (!in_pairs_) return run_together(mix, thread, thread + 1);
    for (std::size_t first = 0; first < mix.size(); first += 2)
      run_together(mix, first, std::min(first + 2, mix.size()));
  }

  void run_together(const JobMix &mix, std::size_t first, std::size_t end) {
    for (std::size_t position = first; position < end; position++) launch(mix[position]);
    for (std::size_t position = first; position < end; position++) {
      const std::size_t index = mix[position];
      for (std::size_t i = 0; i < jobs_[index].size(); i++)
        if (jobs_[index].is_output(i)) buffers_[index][i].acquire(Buffer::Use::Read);
      finished(position);
    }
  }

  void launch(std::size_t index) const {
    const JobArrays &job = jobs_[index];
    const auto n = cl_int(job.n);
    std::vector<Argument> arguments(buffers_[index].begin(), buffers_[index].end());
    arguments.insert(arguments.end(), {Argument(n), Argument(job.bias)});
    kernels_[index].run({job.workload->global(job.n), job.workload->local}, arguments);
  }

  Context context_;
  bool in_pairs_;
  std::vector<Kernel> kernels_;
  std::vector<std::vector<Buffer>> buffers_;
};

} // namespace

OwnedDispatcher in_turn(const JobPool &pool, const test::PlainProgram &device) {
  return std::make_unique<ThreadForEachDevice>(pool, std::vector{device});
}

OwnedDispatcher first_come_first_served(const JobPool &pool, const PlainDevices &devices) {
  return by_affinity(pool, devices, {});
}

OwnedDispatcher by_affinity(const JobPool &pool, const PlainDevices &devices,
                            std::vector<bool> on_cpu) {
  return std::make_unique<ThreadForEachDevice>(pool, std::vector{devices.gpu, devices.cpu},
                                               std::move(on_cpu));
}

OwnedDispatcher queue_for_each_job(const JobPool &pool, const test::PlainProgram &device,
                                   QueueStyle style) {
  return std::make_unique<QueueForEachJob>(pool, device, style);
}

OwnedDispatcher thread_for_each_job(const JobPool &pool, const Context &context) {
  return std::make_unique<ThroughClcl>(pool, context, false);
}

OwnedDispatcher two_at_a_time(const JobPool &pool, const Context &context) {
  return std::make_unique<ThroughClcl>(pool, context, true);
}

} // namespace clcl::bench
