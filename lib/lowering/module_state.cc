#include "lib/lowering/module_state.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

Value ResolveOrPoison(Context& context, const Value& value) {
  try {
    return Resolve(context, value);
  } catch (const ir::Refusal&) {
    return Poison{};
  }
}

}  // namespace

Tensor ModuleState::Weight(ir::TensorData data, const std::string& name, int64_t order) {
  if (weights_ == Weights::kConstants) return {context_, context_.builder().Weight(std::move(data), name)};
  ir::Model& model = context_.builder().model();
  ir::Value* input = model.NewValue(ir::Type::Tensor(data.dtype(), ir::ToDims(data.shape())));
  input->name = name;
  inputs_.emplace_back(order, input);
  if (weights_ == Weights::kInputsWithDefaults) model.input_defaults.emplace_back(input, std::move(data));
  return {context_, input};
}

Ref ModuleState::Keep(const Tensor& tensor, bool contiguous, bool is_number, std::string name) {
  const View view{.storage = KeepSlot(tensor, name), .contiguous = contiguous, .is_number = is_number};
  return {Ref::Kind::kTensor, KeepSlot(std::make_shared<const View>(view), std::move(name))};
}

Ref ModuleState::KeepContainer(Value contents, std::string name) {
  const Ref ref = NewContainer(context_, contents, /*inherited=*/true);
  watched_.push_back({ref.cell, std::move(contents), std::move(name)});
  return ref;
}

CellId ModuleState::KeepSlot(Value value, std::string name) {
  const CellId cell = context_.heap().AllocateInherited(value);
  watched_.push_back({cell, std::move(value), std::move(name)});
  return cell;
}

std::vector<ModuleState::Change> ModuleState::CarriedState() {
  const Heap& heap = context_.heap();
  std::vector<const Watched*> suspects;  // all of them first, as resolving one reads others
  for (const Watched& watched : watched_) {
    if (heap.InheritanceWasRead(watched.cell) && !Identical(heap.Peek(watched.cell).content, watched.initial)) {
      suspects.push_back(&watched);
    }
  }
  std::vector<Change> changes;
  for (const Watched* suspect : suspects) {
    Value now = ResolveOrPoison(context_, heap.Peek(suspect->cell).content);
    if (!Identical(now, ResolveOrPoison(context_, suspect->initial)))
      changes.push_back({suspect->name, std::move(now), suspect->initial.is<Tensor>()});
  }
  return changes;
}

void ModuleState::DeclareInputs() {
  std::ranges::stable_sort(inputs_, {}, &std::pair<int64_t, ir::Value*>::first);
  for (const auto& [order, input] : inputs_) context_.builder().model().main.inputs.push_back(input);
}

}  // namespace tsonnx::lowering
