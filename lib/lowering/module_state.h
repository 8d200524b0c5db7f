#pragma once

#include <string>
#include <vector>

#include "lib/lowering/context.h"
#include "lib/lowering/signature.h"

namespace tsonnx::lowering {

// What exists before the model is called: weights, attributes and constants. What a call reads of this and leaves
// changed is state, which a file can only keep by way of its inputs and outputs.
class ModuleState {
 public:
  ModuleState(Context& context, Weights weights) : context_(context), weights_(weights) {}

  // A parameter or buffer, as stored: a constant or an input, as asked. `order` sorts those that become inputs.
  Tensor Weight(ir::TensorData data, const std::string& name, int64_t order);

  // These put a value on the heap, and watch it.
  Ref Keep(const Tensor& tensor, bool contiguous, bool is_number, std::string name);
  Ref KeepContainer(Value contents, std::string name);
  CellId KeepSlot(Value value, std::string name);

  // Each covers those before it.
  enum class Place : uint8_t { kOther, kElements, kContainer, kAttribute };
  struct Change {
    std::string name;  // empty for a tensor that is a constant in the code
    Value value;       // resolved, or poison
    Place place;
    Value first;           // what it was before the first call
    ir::OriginPtr writer;  // may be null
  };

  // Before the walk: it is to find this plain value there. Afterwards, CarriedState has what became of it.
  void Substitute(const std::string& name, Place place, const Value& value);
  // Refuses state that shares memory with anything else that is kept, where a write in place would show that.
  void RequireSeparateState() const;

  // What the call read, and then left changed for the next.
  std::vector<Change> CarriedState();

  // Adds the weights that are inputs to the model, after its real inputs.
  void DeclareInputs();

 private:
  struct Watched {
    CellId cell;
    Value initial;
    std::string name;
    Place place;
    std::optional<Value> replaced;  // by a substitute
  };
  struct Substituted {
    Place place;
    Value value;
    std::vector<std::pair<CellId, Value>> memories;  // with their first elements
  };

  CellId Watch(Value value, std::string name, Place place);
  bool IsWrittenInPlace(const Watched& watched) const;

  Context& context_;
  Weights weights_;
  std::vector<Watched> watched_;
  std::map<std::string, Substituted> substitutes_;
  std::vector<std::pair<int64_t, ir::Value*>> inputs_;
};

}  // namespace tsonnx::lowering
