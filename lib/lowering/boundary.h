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

  // Keeps default names clear of those that the user chose anywhere.
  void ReserveNames(const std::vector<Argument>& arguments, const OutputRequest& outputs);

  Value AddArgument(const Argument& argument, const std::string& default_name);
  void SetResult(const Value& result, const OutputRequest& request);

 private:
  struct Output {
    std::string default_name;
    ir::Value* value;
  };

  std::string FreshName(const std::string& wanted);
  ir::Value* AddInput(const Argument& argument, const std::string& default_name);
  Value AddLeaf(const Argument& argument, ir::Value* input);
  Value AddOptional(const Argument& argument, ir::Value* optional);

  void Flatten(const Value& resolved, const std::string& name, std::vector<Output>& outputs);
  void Declare(const std::vector<Output>& outputs, const OutputRequest& request);
  void DropUnreadNumbers();

  Context& context_;
  ModuleState& state_;
  absl::flat_hash_set<std::string> names_;
  std::map<std::string, Dim> named_axes_;
  ArgumentWrites writes_;
  absl::flat_hash_set<const ir::Value*> numbers_;
  int64_t weights_ = 0;
};

}  // namespace tsonnx::lowering
