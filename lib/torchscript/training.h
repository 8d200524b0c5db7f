#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <optional>
#include <vector>

#include "lib/ir/refusal.h"
#include "lib/lowering/value.h"
#include "lib/torchscript/script.h"

// Scripted code asks its module's `training` flag as it runs. A trace has the answer baked into its operators, as the
// argument that switches on dropout or the use of a batch's statistics.

namespace tsonnx::torchscript {

// What a module's `training` flag reads as.
bool TrainingFlag(Mode mode, bool saved);

// Brings the operators of one walk into the program's mode, and finds out whether that can be done.
class ModeKeeper {
 public:
  explicit ModeKeeper(const Script& script) : script_(script) {}

  // Sees an operator before it is lowered. `saved_flag` is that of the module whose method it is in.
  void Adjust(const torch::jit::Node& node, lowering::Values& arguments, bool saved_flag, const ir::OriginPtr& origin);

  // After the walk.
  std::optional<ir::Diagnostic> Objection() const;
  std::optional<ir::Diagnostic> Assumption() const;
  bool has_dropout() const { return has_dropout_; }

 private:
  const Script& script_;
  // The first traced operator of each kind.
  ir::OriginPtr switched_on_;
  ir::OriginPtr switched_off_;
  ir::OriginPtr random_;
  ir::OriginPtr random_in_training_;
  bool has_dropout_ = false;
};

// A graph that libtorch can run as the walk takes the program: with the same operators switched off.
std::shared_ptr<torch::jit::Graph> GraphInMode(const Script& script);

}  // namespace tsonnx::torchscript
