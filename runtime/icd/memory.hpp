#pragma once

#include "exec/memory/storage.hpp"
#include "icd/context.hpp"
#include "icd/volume.hpp"

namespace clcl::icd {

/// A buffer, a sub-buffer or an image: a range of a storage. An image's pixels lie there tightly
/// packed, so that all commands but launches treat it as a buffer.
class Memory : public Counted<Memory, _cl_mem, CL_INVALID_MEM_OBJECT> {
public:
  ~Memory();

  /// These reject a handle of the other kind, or of another context.
  static Memory &buffer(cl_mem handle, const Context &context);
  static Memory &image_in(cl_mem handle, const Context &context);

  /// The storage, by a pointer that keeps this object alive.
  std::shared_ptr<exec::Storage> share() { return {shared_from_this(), storage.get()}; }
  /// Where a box of a buffer's bytes lies in the storage. Rejects one that is out of bounds.
  Volume locate(Volume box) const;
  Volume locate_bytes(std::uint64_t offset, std::uint64_t size) const;
  /// Where a box of an image's pixels lies in the storage. Rejects one that is out of bounds.
  Volume locate_pixels(const std::size_t *origin, const std::size_t *region) const;
  /// The layout of a box of an image's pixels in a host array with these pitches.
  Volume host_pixels(const Volume &box, std::uint64_t row_pitch, std::uint64_t slice_pitch) const;
  void require_host_access(bool reads, bool writes) const;

  std::shared_ptr<Context> context;
  std::shared_ptr<Memory> parent;      ///< The buffer of a sub-buffer or of an image made from one.
  std::atomic<bool> has_views = false; ///< Whether it has ever been a parent.
  std::atomic<bool> kept = false;      ///< Whether a kernel has ever kept it between launches.
  cl_mem_flags flags = 0;
  std::vector<cl_mem_properties> properties;
  std::shared_ptr<exec::Storage> storage;
  plan::Range range;
  /// With `CL_MEM_USE_HOST_PTR`, the program's memory.
  std::byte *host_pointer = nullptr;
  /// Set if `host_pointer` is shared virtual memory, whose storage this object then shares.
  std::shared_ptr<Svm> svm;

  std::shared_ptr<const exec::Image> image; ///< Null for a buffer.
  /// For an image over the program's memory with gaps between rows, how its pixels lie there. That
  /// memory is then not the storage's host copy.
  std::optional<Volume> padded;

  struct Mapping {
    std::byte *pointer;
    Volume where;
    std::optional<Volume> padded; ///< The mapped pixels in the program's padded memory.
    bool writes;
    exec::Receipt receipt; ///< Of the map.
  };
  std::vector<Mapping> mappings GUARDED_BY(context_mutex);
  DestructorCallbacks on_destruction;
};

/// Rejects contradictory flags, and a host pointer that does not go with them.
void check_memory_flags(cl_mem_flags flags, const void *host_pointer);

/// A memory object of its own, with its initial contents if `host` says where they are.
std::shared_ptr<Memory> make_memory(Context &context, cl_mem_flags flags, const Volume &layout,
                                    void *data, const Volume &host,
                                    std::shared_ptr<const exec::Image> image = {});

/// A memory object over part of `parent`, whose flags it inherits and may only narrow.
std::shared_ptr<Memory> make_view(Memory &parent, cl_mem_flags flags, plan::Range part);

/// Checks the properties of OpenCL 3.0's creation calls, of which clcl knows none.
std::vector<cl_mem_properties> memory_properties(const cl_mem_properties *given);

} // namespace clcl::icd
