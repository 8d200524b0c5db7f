#pragma once

#include <torch/csrc/jit/api/module.h>
#include <tsonnx/mode.h>

#include <map>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "lib/lowering/module_state.h"
#include "lib/lowering/objects.h"
#include "lib/program/program.h"

namespace tsonnx::torchscript {

// Brings modules, their attributes and the graph's constants onto the heap, as the walk comes across them.
class Attributes {
 public:
  Attributes(lowering::Context& context, lowering::ModuleState& state, const program::Overrides& overrides)
      : context_(context), state_(state), overrides_(overrides) {}

  // Ahead of the walk, tells the path of a tensor, a module or packed weights. The first path counts.
  void Name(const c10::IValue& value, const std::string& path, bool is_weight = false);

  void set_mode(Mode mode) { mode_ = mode; }

  lowering::Value Constant(const c10::IValue& value);
  lowering::Value NewObject(const c10::ClassTypePtr& type);

  lowering::CellId Slot(lowering::Object& object, const std::string& name);
  static c10::ClassTypePtr ClassOf(const lowering::Object& object);
  static bool WasSavedInTraining(const lowering::Object& object);

 private:
  // Tensors with the same key are the same elements, though an archive may have split them into several objects.
  using TensorKey = std::tuple<const void*, int64_t, std::vector<int64_t>, std::vector<int64_t>, c10::ScalarType>;
  struct Weight {
    std::string name;
    int64_t order;
  };

  static TensorKey KeyOf(const at::Tensor& tensor);
  lowering::Value Import(const c10::IValue& value, const std::string& name);
  lowering::Value ImportMutable(const c10::IValue& value, const std::string& name);
  lowering::Value ImportTensor(const at::Tensor& tensor, const std::string& name);

  lowering::Context& context_;
  lowering::ModuleState& state_;
  const program::Overrides& overrides_;
  Mode mode_ = Mode::kEval;
  absl::flat_hash_map<TensorKey, Weight> weights_;
  absl::flat_hash_map<const void*, std::string> paths_;  // of tensors and objects
  absl::flat_hash_map<TensorKey, lowering::Value> tensors_;
  absl::flat_hash_map<const void*, lowering::Value> storages_;
  absl::flat_hash_map<const void*, std::vector<std::pair<at::Tensor, std::string>>> sharers_;  // by storage
  absl::flat_hash_map<const void*, lowering::Value> mutables_;
};

}  // namespace tsonnx::torchscript
