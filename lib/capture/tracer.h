#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/aten/undo_writes.h"
#include "lib/ir/refusal.h"
#include "lib/torchscript/script.h"

namespace torch::jit::tracer {
struct TracingState;
}

namespace tsonnx::capture {

// Records what eager code does on this thread, as a method of a flat module whose attributes have the weights' full
// names. Unlike torch.jit.trace it keeps every write, runs no passes, and leaves all tensors as they were.
//
// Add the inputs and attributes, Start, run the code, and Finish.
class Tracer {
 public:
  enum class Role : uint8_t { kParameter, kBuffer, kOther };
  using Listener = std::function<void(const at::Tensor&)>;

  Tracer();
  ~Tracer();
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  // Gives the tensor that stands for a tensor or a number.
  at::Tensor AddInput(const c10::IValue& example);
  // A tensor, a script module or packed weights. One that has a name already keeps it.
  void AddAttribute(const std::string& name, const c10::IValue& value, Role role);
  // Outside any traced operator, C++ code may read the element of a tensor, or take an alias of a number.
  void Start(Listener on_item, Listener on_number_alias = nullptr);

  // Traces a number that the tracer would bake, such as aten::stride.
  at::Tensor Query(const std::string& op, const at::Tensor& tensor, std::optional<int64_t> axis,
                   const at::Scalar& answer);

  // If the last thing traced is `x[i] = y`, makes it assign `source`, in place of y as reshaped to the example's sizes.
  void ReplaceAssigned(const at::Tensor& source);

  // The code has read this tensor (see baked.h).
  void MarkBaked(const at::Tensor& tensor, const std::string& how, bool in_library);

  size_t CountReaders(const at::Tensor& tensor) const;  // the operators so far that take it, as a tensor or a number
  bool DependsOnInputData(const at::Tensor& tensor) const;
  bool IsNumber(const at::Tensor& tensor) const;  // whether it would be a Python number if it were not being traced

  void Finish(const std::vector<at::Tensor>& outputs);
  void Stop();  // without a result

  // After Finish.
  torchscript::Script script() const;
  std::vector<std::string> AttributesRead() const;
  std::vector<size_t> NumbersUsedByPython() const;  // the inputs that are numbers which the graph does not follow

 private:
  enum class Makeup : uint8_t { kLiterals, kNumbers, kTensors };  // the last of these that a value is computed from

  void Observe(const at::Tensor& operand);

  std::shared_ptr<torch::jit::tracer::TracingState> state_;
  torch::jit::Module self_;
  std::vector<at::Tensor> inputs_;
  std::optional<aten::UndoWrites> undo_;
  Listener on_item_;
  Listener on_number_alias_;
  mutable absl::flat_hash_map<size_t, Makeup> makeups_;  // by Value::unique(), so that a long chain is walked once
};

}  // namespace tsonnx::capture
