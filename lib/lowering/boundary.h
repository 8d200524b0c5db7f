#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "lib/lowering/argument_writes.h"
#include "lib/lowering/module_state.h"
#include "lib/lowering/signature.h"

namespace tsonnx::lowering {

// Turns the function's arguments into the file's inputs, and its result into the file's outputs.
class Boundary {
 public:
  Boundary(Context& context, ModuleState& state) : context_(context), state_(state), writes_(context) {}

  // The arguments have their names.
  Values AddArguments(const std::vector<Argument>& arguments, const Ranges& ranges);

  const std::map<std::string, Dim>& named_axes() const { return named_axes_; }

  // Leaves the outputs unnamed, and gives where each is in the result.
  std::vector<Path> SetResult(const Value& result);
  // For each argument that the model has written to: an output, or else a warning.
  void ShowWrites(const Value& result, bool as_outputs);
  void FinishInputs();  // once all outputs are there

 private:
  struct Output {
    Path path;
    ir::Value* value;
  };

  void AddInputs(const std::vector<Argument>& arguments, const Ranges& ranges);
  void AddSymbol(const std::string& name, const Ranges& ranges, ir::Value* input, const Argument::Axis& axis,
                 int64_t position);
  Dim SizeOf(const Argument::Axis& axis) const;
  Value AddArgument(const Argument& argument);
  Value AddLeaf(const Argument& argument, ir::Value* input);
  Value AddOptional(const Argument& argument, ir::Value* optional);

  void Flatten(const Value& resolved, const Path& path, std::vector<Output>& outputs);
  void DropUnreadNumbers();

  Context& context_;
  ModuleState& state_;
  std::map<std::string, Dim> named_axes_;
  absl::flat_hash_map<const Argument*, ir::Value*> inputs_;
  ArgumentWrites writes_;
  absl::flat_hash_set<const ir::Value*> numbers_;
  int64_t weights_ = 0;
};

}  // namespace tsonnx::lowering
