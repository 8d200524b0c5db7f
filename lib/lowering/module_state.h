#pragma once

#include <string>
#include <vector>

#include "lib/lowering/context.h"
#include "lib/lowering/signature.h"

namespace tsonnx::lowering {

// What exists before the model is called: weights, attributes and constants. A file has no memory, so a call must not
// change anything of this that it also reads.
class ModuleState {
 public:
  ModuleState(Context& context, Weights weights) : context_(context), weights_(weights) {}

  // A parameter or buffer, as stored: a constant or an input, as asked. `order` sorts those that become inputs.
  Tensor Weight(ir::TensorData data, const std::string& name, int64_t order);

  // These put a value on the heap, and watch it.
  Ref Keep(const Tensor& tensor, bool contiguous, bool is_number, std::string name);
  Ref KeepContainer(Value contents, std::string name);
  CellId KeepSlot(Value value, std::string name);

  struct Change {
    std::string name;  // empty for a tensor that is a constant in the code
    Value value;       // resolved, or poison
    bool in_place;     // only the elements of a tensor changed
  };
  // What the call read, and then left changed for the next.
  std::vector<Change> CarriedState();

  // Adds the weights that are inputs to the model, after its real inputs.
  void DeclareInputs();

 private:
  struct Watched {
    CellId cell;
    Value initial;
    std::string name;
  };

  Context& context_;
  Weights weights_;
  std::vector<Watched> watched_;
  std::vector<std::pair<int64_t, ir::Value*>> inputs_;
};

}  // namespace tsonnx::lowering
