#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/tape/tape.h"
#include "lib/trace/memory_watch.h"

namespace tsonnx::trace {

// Writes the tape of one call of C++ code: it knows which step gave each tensor, and what the code may have read.
// It keeps no tensor alive but the constants. Its own operators must not be observed.
class Transcript {
 public:
  // `on_outsider` is told of each tensor that the code has from elsewhere.
  explicit Transcript(std::function<void(const at::Tensor&)> on_outsider) : on_outsider_(std::move(on_outsider)) {}

  void AddInputs(std::span<const at::Tensor> inputs);

  // A step is begun before it runs, and added once it has returned.
  struct Begun {
    tape::Step step;
    bool varies = false;                            // with the contents of the inputs, or by chance
    std::optional<tape::Read::Form> size_pin_form;  // if contents may decide the sizes of its results
    std::vector<at::Tensor> tensors;
    std::vector<at::Tensor> written;
  };
  Begun Begin(tape::Step step, std::span<const c10::IValue> arguments);
  void Add(Begun begun, std::span<const c10::IValue> results);

  bool attends_to_nan() const { return attends_to_nan_; }

  // Refuses if the code has changed a tensor behind the operators' back.
  tape::Tape Return(std::span<const at::Tensor> outputs) &&;
  tape::Tape Raise(std::optional<Begun> failed) &&;

 private:
  // Each weak pointer keeps its address from being used again.
  struct Binding {
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> tensor;
    tape::Operand operand;
  };
  struct View {
    std::vector<int64_t> geometry;
    tape::Operand operand;
  };
  struct Memory {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    bool varies = false;
    bool is_blank = false;    // from empty(), and not used since
    bool is_outside = false;  // the code has it from elsewhere
    size_t last_write = 0;
    std::vector<View> views;  // that steps have made of it
    MemoryWatch watch;
  };

  Memory* MemoryOf(const at::Tensor& tensor);  // null for a sparse one
  tape::Operand OperandOf(const c10::IValue& value, Begun& begun);
  tape::Operand OperandOf(const at::Tensor& tensor);
  void CheckUntouched(const at::Tensor& tensor);

  tape::Operand Append(tape::Step step);
  tape::Operand Append(const std::string& key, std::vector<tape::Operand> operands);
  void Pin(tape::Operand operand, tape::Read read);
  void PinSizes(const at::Tensor& tensor, tape::Read::Form form);
  void AddRead(const Begun& begun, const c10::IValue& answer);
  void Bind(const c10::IValue& value, const tape::Operand& operand, bool varies,
            std::optional<tape::Read::Form> size_pin_form = std::nullopt);
  tape::Tape Finish(tape::Step last);

  std::function<void(const at::Tensor&)> on_outsider_;
  tape::Tape tape_;
  bool attends_to_nan_ = false;
  std::optional<ir::Diagnostic> unseen_write_;  // kept to the end, since later writes must still be undone
  absl::flat_hash_map<const c10::TensorImpl*, Binding> bindings_;
  absl::flat_hash_map<const c10::StorageImpl*, Memory> memories_;
  absl::flat_hash_map<size_t, std::vector<const c10::StorageImpl*>> layout_steps_;  // with what they read and give
};

}  // namespace tsonnx::trace
