#include "clcl_backend.hpp"

#include <utility>

namespace clcl::test {

ClclBackend::ClclBackend(Context context, Program program, Schedule schedule)
    : context_(std::move(context)), program_(std::move(program)), schedule_(std::move(schedule)) {}

void ClclBackend::create_buffers(const std::vector<CaseBuffer> &buffers) {
  buffers_.clear();
  for (const CaseBuffer &buffer : buffers) {
    if (buffer.parent)
      buffers_.push_back(at(*buffer.parent).slice(buffer.offset, buffer.size));
    else if (buffer.contents.empty())
      buffers_.emplace_back(context_, buffer.size);
    else
      buffers_.emplace_back(context_, buffer.contents);
  }
}

void ClclBackend::execute(const LaunchCommand &launch) {
  std::vector<Argument> arguments;
  for (const LaunchCommand::Argument &argument : launch.arguments) {
    if (const auto *id = std::get_if<BufferId>(&argument))
      arguments.emplace_back(at(*id));
    else if (const auto *value = std::get_if<Bytes>(&argument))
      arguments.emplace_back(value->data(), value->size());
    else if (const auto *local = std::get_if<LocalBytes>(&argument))
      arguments.emplace_back(Local{local->size});
    else
      arguments.emplace_back(nullptr);
  }
  Kernel(program_, launch.kernel)
      .with(schedule_)
      .run({launch.global, launch.local, launch.offset}, arguments);
}

void ClclBackend::execute(const WriteCommand &write) {
  at(write.buffer).write(write.bytes.data(), write.bytes.size(), write.offset);
}

void ClclBackend::execute(const CopyCommand &copy) {
  execute(WriteCommand{copy.to, copy.offset, read(copy.from)});
}

Bytes ClclBackend::read(const ReadCommand &range) {
  Bytes bytes(range.size);
  at(range.buffer).read(bytes.data(), range.size, range.offset);
  return bytes;
}

} // namespace clcl::test
