// Turns the values and the control flow of a flattened kernel into expressions.
#pragma once

#include "analysis/builder.hpp"
#include "analysis/names.hpp"
#include "metadata/program.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <set>

namespace clcl::analysis {

struct Builtin;
struct ImageUse;

inline bool is_small_integer(const llvm::Value *value) {
  return value->getType()->isIntOrIntVectorTy() && value->getType()->getScalarSizeInBits() <= 64;
}
inline bool is_float(const llvm::Value *value) {
  return value->getType()->getScalarType()->isFloatTy();
}

/// An expression stands for the latest value of its instruction. The way to any point of a run,
/// with all but the last round of each loop cut out, has no back edge; a block's guards say whether
/// it lies on that way, in terms of the values that were computed along it.
class Translator {
public:
  struct Guards {
    std::vector<ExprId> conditions; ///< They start with those of the block's dominators.
    bool exact = true;              ///< Whether the conditions suffice for reaching the block.
  };

  /// `kernel` has no unreachable blocks. Once `effort` is exhausted, all is unknown. `tables` says
  /// of each parameter whether it is a buffer that is only read.
  Translator(llvm::Function &kernel, std::vector<bool> tables, Builder &builder, Effort &effort);

  /// An integer of at most 64 bits or a float, or one lane of a vector of those, or how far a
  /// pointer is from the start of whatever it points into.
  ExprId value(const llvm::Value *source, unsigned lane = 0);
  /// The index of the parameter that a pointer points into, in 32 bits; all ones for none.
  ExprId base(const llvm::Value *pointer) { return value(pointer, base_lane); }
  /// The number of a pixel that a use with coordinates may touch in the image `parameter`. Adds to
  /// `inside` the conditions under which a write lies in the image.
  ExprId pixel(const ImageUse &use, unsigned parameter, std::vector<ExprId> &inside);
  const Guards &guards(const llvm::BasicBlock *block) const { return guards_.find(block)->second; }

  /// The kernel's loops, parents first. Their weights are left at zero.
  const std::vector<metadata::Loop> &loops() const { return loops_; }
  /// For each of `loops()`, with the variables that have been translated.
  std::vector<SourceLoop> source_loops() const;
  std::optional<std::uint32_t> loop_around(const llvm::BasicBlock *block) const;
  /// The buffer parameters whose contents the translated loops take to stay the same.
  const std::set<std::uint32_t> &steady() const { return steady_; }

private:
  static constexpr unsigned base_lane = 1U << 16;

  /// A way into a block, with the value that it brings.
  struct Path {
    std::vector<ExprId> conditions;
    ExprId value;
  };

  // translator.cpp
  ExprId unknown(const llvm::Value *source, unsigned lane);
  std::optional<ExprId> translate(const llvm::Value *source, unsigned lane);
  std::optional<ExprId> pointer_value(const llvm::Value *pointer, unsigned lane);
  ExprId displacement(const llvm::User &step);
  std::optional<ExprId> instruction_value(const llvm::Instruction &instruction, unsigned lane);
  std::optional<ExprId> lane_value(const llvm::Instruction &instruction, unsigned lane);
  std::optional<ExprId> comparison(const llvm::ICmpInst &compare, unsigned lane);
  std::optional<ExprId> argument_field(const llvm::LoadInst &load, unsigned lane);
  std::optional<unsigned> table_of(const llvm::LoadInst &load) const;
  std::optional<ExprId> loaded_value(const llvm::LoadInst &load, unsigned lane);

  // translator_builtins.cpp
  std::optional<ExprId> call_value(const llvm::CallBase &call, unsigned lane);
  std::optional<ExprId> work_item_value(std::string_view name, unsigned dimension);
  std::optional<ExprId> integer_function(const llvm::CallBase &call, const Builtin &builtin,
                                         unsigned lane);

  // translator_floats.cpp
  std::optional<ExprId> float_instruction(const llvm::Instruction &instruction, unsigned lane);
  std::optional<ExprId> float_function(const llvm::CallBase &call, unsigned lane);

  // translator_images.cpp
  ExprId extent(unsigned parameter, unsigned axis);
  std::optional<ExprId> image_query(const llvm::CallBase &call, std::string_view name,
                                    unsigned lane);
  ExprId sampler_flags(const llvm::Value *sampler);
  ExprId sampled_index(const ImageUse &use, unsigned parameter, unsigned axis);

  // translator_control.cpp
  ExprId edge_condition(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  std::vector<ExprId> way(const llvm::BasicBlock *top, const llvm::BasicBlock *from,
                          const llvm::BasicBlock *to, bool &exact);
  ExprId decide(std::vector<Path> paths, std::size_t depth, std::optional<ExprId> otherwise);
  bool always_reaches(const llvm::BasicBlock *from, const llvm::BasicBlock *to);
  bool is_back_edge(const llvm::BasicBlock *from, const llvm::BasicBlock *to) const;
  Guards find_guards(const llvm::BasicBlock *block);
  std::optional<ExprId> merged_value(const llvm::PHINode &phi, unsigned lane);

  // translator_loops.cpp
  bool is_invariant(const llvm::Value *source, const llvm::Loop &loop, unsigned &fuel);
  std::optional<ExprId> step_from(const llvm::PHINode &phi, const llvm::Value *next,
                                  unsigned &fuel);
  using Steps = llvm::SmallVector<ExprId, 2>;
  bool add_steps(const llvm::PHINode &phi, const llvm::Value *next, Steps &steps, unsigned &fuel);
  std::optional<ExprId> induction(const llvm::PHINode &phi, unsigned lane);
  std::optional<ExprId> masked_induction(const llvm::PHINode &phi, const llvm::Value *next,
                                         ExprId start, ExprId count);
  ExprId unknown_in_round(const llvm::PHINode &phi, unsigned bits);
  bool changes_by_counter_alone(ExprId condition, const llvm::Loop &loop);
  void describe(const llvm::Loop &loop);

  const llvm::Function &kernel_;
  std::vector<bool> tables_;
  std::set<std::uint32_t> steady_;
  Builder &builder_;
  Effort &effort_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loop_info_;
  bool reducible_ = true;
  llvm::SmallVector<llvm::Loop *, 4> loop_order_;
  llvm::DenseMap<const llvm::Loop *, std::uint32_t> loop_indices_;
  llvm::SmallPtrSet<const llvm::Loop *, 4> endless_;
  std::vector<metadata::Loop> loops_;
  /// Each block's place in reverse post-order, in which only back edges lead to an earlier block.
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> ranks_;
  llvm::DenseMap<const llvm::BasicBlock *, Guards> guards_;
  llvm::DenseMap<std::pair<const llvm::Value *, unsigned>, ExprId> values_;
  /// The block that computes each `Unknown` and `Load`. One that is not listed may change at any
  /// time.
  llvm::DenseMap<ExprId, const llvm::BasicBlock *> homes_;
  llvm::DenseMap<const llvm::Argument *, bool> read_only_;
  unsigned depth_ = 0;
  /// Edges that `always_reaches` may still follow, which keeps it from taking quadratic time.
  std::size_t search_budget_ = 1000000;
};

} // namespace clcl::analysis
