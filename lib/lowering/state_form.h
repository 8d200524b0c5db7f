#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/lowering/context.h"

namespace tsonnx::lowering {

// What an attribute has in common after any number of calls, and how it is held in plain tensors. It outlives a walk.
class StateForm {
 public:
  using Leaves = std::vector<std::pair<std::string, Tensor>>;
  using NextLeaf = std::function<Tensor(const std::string& name, ir::Type type)>;

  // Makes it hold this resolved value too, and says whether that made it more general. Refuses, by this name, what
  // plain tensors cannot hold.
  bool Widen(Context& context, const Value& value, const std::string& name);

  // The leaves of a value that it holds; of a static value they are constants. Without a value, they are fillers.
  void AppendLeaves(Context& context, const Value* value, const std::string& name, Leaves& leaves) const;
  // The reverse.
  Value Rebuild(const std::string& name, const NextLeaf& next) const;

  bool HasSeveralRanks() const;

 private:
  enum class Kind : uint8_t { kUnset, kFixed, kTensor, kNumber, kAggregate };
  using Sizes = std::vector<std::optional<int64_t>>;

  bool WidenTensor(Context& context, const Tensor& tensor, const std::string& name);
  bool WidenAggregate(Context& context, const Value& value, const std::string& name);
  Sizes SizesOfLeaf() const;  // which has the highest rank, and 1 on the first axes of a lower one
  void AppendTensor(Context& context, const Tensor* tensor, const std::string& name, Leaves& leaves) const;
  Value RebuildTensor(const std::string& name, const NextLeaf& next) const;

  Kind kind_ = Kind::kUnset;
  bool may_be_none_ = false;
  DType dtype_ = DType::kFloat32;
  std::map<int64_t, Sizes> ranks_;  // as stored
  Value skeleton_;                  // a fixed value, or an aggregate with None for each item
  std::vector<StateForm> items_;
};

}  // namespace tsonnx::lowering
