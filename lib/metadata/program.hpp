// The contract between the rewriter and the runtime: what `NAME.split.json` holds.
#pragma once

#include "metadata/counts.hpp"
#include "metadata/expression.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clcl::metadata {

enum class ParameterKind : std::uint8_t {
  Value,          ///< A scalar, vector or struct, passed by value.
  GlobalBuffer,   ///< A pointer to `global` memory.
  ConstantBuffer, ///< A pointer to `constant` memory.
  Local,          ///< A pointer to `local` memory that the host sizes.
  ReadImage,
  WriteImage,
  ReadWriteImage,
  Sampler,
};

constexpr bool is_buffer(ParameterKind kind) {
  return kind == ParameterKind::GlobalBuffer || kind == ParameterKind::ConstantBuffer;
}

constexpr bool is_image(ParameterKind kind) {
  return kind >= ParameterKind::ReadImage && kind <= ParameterKind::ReadWriteImage;
}

/// What an expression sees as the bytes of an image argument.
struct ImageSize {
  /// In pixels, with an array's index as the last dimension that the image has.
  std::array<std::uint32_t, 3> extent{1, 1, 1};
  std::uint32_t pixel = 1; ///< In bytes.
};

/// What an expression sees as the bytes of a sampler argument: the flags of OpenCL C.
enum SamplerFlag : std::uint32_t {
  NormalizedCoordinates = 1,
  AddressingMask = 0xe,
  AddressRepeat = 6, ///< Only mirrored repetition has a higher value.
  FilterLinear = 0x20,
};

/// A parameter as the user declared it.
struct Parameter {
  std::string name;
  std::string type; ///< As `CL_KERNEL_ARG_TYPE_NAME` spells it.
  ParameterKind kind = ParameterKind::Value;
  std::uint64_t size = 0; ///< In bytes for a `Value`; 0 for other kinds, or when unknown.
  /// As `CL_KERNEL_ARG_TYPE_QUALIFIER`: 1 for const, 2 for restrict, 4 for volatile, 8 for pipe.
  std::uint8_t qualifiers = 0;
  /// For a buffer: the built-in scalar that all it points to consists of, such as "float", if any.
  std::string scalar = {};
};

/// The commutative operations that the `combine` strategy can fold. `Add` covers increment,
/// decrement and subtraction of integers; `FAdd` is a sum of floats or doubles by
/// compare-and-exchange; `Other` is any atomic update that cannot be folded.
enum class AtomicOp : std::uint8_t { Add, And, Or, Xor, SMin, SMax, UMin, UMax, FAdd, Other };

enum class AccessKind : std::uint8_t { Read, Write, Atomic };

/// One place in a kernel that touches the memory behind one buffer or image parameter. An access
/// through a pointer of unknown origin appears once for every buffer parameter. For an image,
/// `offset` and `size` count pixels, row by row, and `width` is 0.
struct Access {
  std::uint32_t parameter = 0;
  AccessKind kind = AccessKind::Read;
  /// Bytes from the start of the argument. Without it, any byte of the argument may be touched.
  std::optional<ExprId> offset;
  /// Bytes touched from `offset` on.
  std::uint64_t size = 0;
  /// For writes and atomics: the width of the scalars stored, 1, 2, 4 or 8. It is 0 if they have
  /// several widths or may be misaligned.
  std::uint8_t width = 0;
  AtomicOp atomic = AtomicOp::Other;
  /// One-bit expressions that are true whenever the access runs.
  std::vector<ExprId> guards;
  /// In a launch that finishes, the access also runs whenever its guards are true. Any loop whose
  /// counter it mentions then lies around it, and has its conditions among the guards.
  bool certain = false;
  /// For appending to a list: the `Unknown` that an atomic increment returns, and which does
  /// nothing but place stores. That atomic has it, and so do the stores. Their guards are then just
  /// the conditions under which one follows the increment.
  std::optional<ExprId> slot;
  std::string file;
  std::uint32_t line = 0;
};

/// A loop of the kernel or of a function that it calls, or the elements of a bulk copy.
struct Loop {
  std::optional<std::uint32_t> parent; ///< An earlier loop.
  /// The instructions in its body, without those of inner loops.
  std::uint64_t weight = 0;
  /// One-bit expressions that are true whenever the loop goes round again. Nothing in them changes
  /// while the loop runs, except its own counter.
  std::vector<ExprId> conditions;
  /// The loop also goes round whenever its conditions are true.
  bool exact = false;
};

/// What a kernel does with buffer addresses that last longer than one launch.
enum class AddressUse : std::uint8_t {
  None,    ///< Every pointer to a buffer comes from a parameter.
  Follows, ///< It makes pointers from data, which may lead to buffers that are not its arguments.
  Stores,  ///< It may follow addresses, and may turn those of its arguments into data.
  Unknown, ///< It has code that was not analysed, and may follow and store addresses.
};

/// What keeps a kernel on one device.
enum class Hazard : std::uint8_t {
  None,
  /// Its work-groups may talk to each other, through `volatile` memory or the results of atomics.
  /// This is given only if there is no other hazard. It hides no effect from the footprints, so a
  /// launch can be split where no chunk touches bytes that another writes.
  Communication,
  /// It uses a writable program-scope variable. This is given before any other hazard, since it
  /// ties all of a program's launches to one device.
  ProgramVariable,
  Other,
};

/// Where the rewritten source is edited to make a variant of a kernel, as offsets in bytes.
struct Places {
  std::string prefix;     ///< Of the names that the rewriter has added.
  std::uint64_t name = 0; ///< In the kernel's definition.
  std::uint64_t body = 0; ///< The first place for a statement.
  /// The body's closing brace, unless the program calls the kernel.
  std::optional<std::uint64_t> body_end;
  /// For each parameter, its name, if it is an integer that may become a constant, or a pointer
  /// that may be `restrict` in a launch where it shares no written bytes with another argument.
  std::vector<std::optional<std::uint64_t>> parameters;
};

/// An operand in the rewritten source that a variant wraps in two texts, which keep its value and
/// hide it from the compiler. They use a `char` of value 0, whose name is the prefix and "zero".
struct HiddenOperand {
  std::uint64_t first = 0, last = 0; ///< The offsets of its first and its last byte.
  std::string before, after;
};

struct Kernel {
  std::string name;
  /// The user's parameters, without those that the rewriter adds.
  std::vector<Parameter> parameters;
  /// True if the kernel takes these parameters after the user's:
  ///  - `ulong4`: the id of the chunk's first work-group, in x, y and z;
  ///  - `ulong4`: the number of work-groups in the whole launch (1 in unused dimensions);
  ///  - `ulong4`: the global offset of the whole launch;
  ///  - a `long` for each buffer parameter, in order: the slice origin, which is the byte of the
  ///    user's argument that the passed pointer addresses. It is positive for a slice, negative
  ///    for a sub-buffer inside its parent's allocation, and 0 for a null pointer.
  /// A chunk is launched with the whole launch's dimensions and local size, at offset zero.
  bool rewritten = false;
  /// `None` if the kernel is splittable, which implies `rewritten`. The accesses are sound either
  /// way.
  Hazard hazard = Hazard::None;
  /// The hazard in words for the user, with the line. Absent just when there is none.
  std::optional<std::string> reason;
  /// Whether it calls `printf`, so that no work-group may run twice.
  bool prints = false;
  /// Whether it may count on one kind of device: it has assembly or a vendor's built-ins, or its
  /// work-items may exchange values without a barrier, as those that run in step can.
  bool relies_on_vendor = false;
  /// From `reqd_work_group_size`.
  std::optional<std::array<std::uint64_t, 3>> required_local_size;
  /// Whether the kernel can tell how work-items are grouped: it asks for a local or group id or
  /// size, or uses local memory, a barrier or a group function.
  bool uses_groups = true;
  /// `Stores` and `Unknown` imply a `hazard`.
  AddressUse addresses = AddressUse::None;
  std::vector<Expr> expressions;
  std::vector<Access> accesses;
  std::vector<Loop> loops;
  /// The buffer parameters whose contents the loops take to stay the same. In a launch that may
  /// change one through another parameter, every access may be anywhere.
  std::vector<std::uint32_t> steady;
  std::optional<Places> places; ///< Absent if it can have no variants.
  /// The instructions outside all loops.
  std::uint64_t weight = 1;
  Counts counts;
};

/// Keeps the kernel on one device. A hazard that is already there stays, unless it is the mildest.
inline void note_hazard(Kernel &kernel, Hazard hazard, std::string reason) {
  if (kernel.hazard != Hazard::None && kernel.hazard != Hazard::Communication) return;
  kernel.hazard = hazard;
  kernel.reason = std::move(reason);
}

/// Whether the footprints of a launch decide if it can be split.
inline bool may_split(const Kernel &kernel) {
  return kernel.hazard == Hazard::None ||
         (kernel.hazard == Hazard::Communication && kernel.rewritten);
}

/// Whether the parameter's kind allows the access.
constexpr bool allows(ParameterKind parameter, AccessKind access) {
  if (parameter == ParameterKind::ConstantBuffer || parameter == ParameterKind::ReadImage)
    return access == AccessKind::Read;
  return is_buffer(parameter) || is_image(parameter);
}

inline bool may_store_addresses(const Kernel &kernel) {
  return kernel.addresses == AddressUse::Stores || kernel.addresses == AddressUse::Unknown;
}

/// A predefined macro that depends on the device, with the value under which it was resolved.
struct DeviceMacro {
  std::string name;
  std::optional<std::string> value; ///< Absent if it was taken as undefined.
};

struct Program {
  /// The `digest` of the rewritten source that this describes.
  std::string source_digest;
  /// What a driver still needs to build the rewritten source: `-cl-std=`, `-cl-mad-enable`, ...
  std::vector<std::string> build_options;
  /// The device macros that the source tested or used.
  std::vector<DeviceMacro> device_macros;
  std::vector<Kernel> kernels;
  /// Each comes before those inside it.
  std::vector<HiddenOperand> hidden_operands = {};
};

} // namespace clcl::metadata
