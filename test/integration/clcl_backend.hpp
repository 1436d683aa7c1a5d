// Replays cases through clcl's C++ interface.
#pragma once

#include "replay/backend.hpp"

#include <clcl/clcl.hpp>

namespace clcl::test {

class ClclBackend : public Backend {
public:
  /// Launches `program`'s kernels under `schedule`.
  ClclBackend(Context context, Program program, Schedule schedule);

  void create_buffers(const std::vector<CaseBuffer> &buffers) override;
  void execute(const LaunchCommand &launch) override;
  void execute(const WriteCommand &write) override;
  void execute(const CopyCommand &copy) override;
  Bytes read(const ReadCommand &range) override;

private:
  const Buffer &at(BufferId id) const { return buffers_[static_cast<std::size_t>(id)]; }

  Context context_;
  Program program_;
  Schedule schedule_;
  std::vector<Buffer> buffers_;
};

} // namespace clcl::test
