// Sequences and optionals.

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

Type SequenceOf(Type element) {
  Require(element.is_tensor(), "a sequence cannot hold ", element.ToString());
  element.sequence = true;
  return element;
}

Type ElementOf(Type sequence) {
  Require(sequence.sequence && !sequence.optional, "it needs a sequence, not ", sequence.ToString());
  sequence.sequence = false;
  return sequence;
}

void InferSequenceEmpty(Site& site) {
  site.SetType({.sequence = true});
  site.SetDTypeFrom("dtype", DType::kFloat32);
}

void InferSequenceConstruct(Site& site) {
  Type element = site.input(0).type;
  for (const Value* input : site.node().inputs) element = Unite(element, input->type);
  site.SetType(SequenceOf(std::move(element)));
}

void InferSequenceInsert(Site& site) {
  const Value& sequence = site.input(0);
  const Type& added = site.input(1).type;
  site.RequireSameDType({0, 1});
  const bool was_empty = sequence.producer != nullptr && sequence.producer->op == "SequenceEmpty";
  site.SetType(SequenceOf(was_empty ? added : Unite(added, ElementOf(sequence.type))));
}

void InferSequenceErase(Site& site) { site.SetType(SequenceOf(ElementOf(site.input(0).type))); }
void InferSequenceAt(Site& site) { site.SetType(ElementOf(site.input(0).type)); }
void InferSequenceLength(Site& site) { site.SetType(Type::Tensor(DType::kInt64, Dims{})); }

void InferSplitToSequence(Site& site) {
  Dims shape = site.shape(0);
  const int64_t axis = site.Axis(shape, 0);
  if (site.has(1) || site.Int("keepdims", 1) != 0) {
    shape[axis] = site.has(1) ? Dim::Unknown() : 1;
  } else {
    shape.erase(shape.begin() + axis);
  }
  site.SetType(SequenceOf(Type::Tensor(site.dtype(0), std::move(shape))));
}

void InferConcatFromSequence(Site& site) {
  Dims shape = site.shape(0);
  const bool stacks = site.Int("new_axis", 0) != 0;
  const int64_t axis = NormalizeAxis(site.RequiredInt("axis"), std::ssize(shape) + (stacks ? 1 : 0));
  if (stacks) shape.emplace(shape.begin() + axis);
  shape[axis] = Dim::Unknown();
  site.SetShape(std::move(shape));
}

void InferOptional(Site& site) {
  const auto* declared = site.node().Find<Type>("type");
  Type type = declared != nullptr ? *declared : site.input(0).type;
  type.optional = true;
  site.SetType(std::move(type));
}

void InferOptionalGetElement(Site& site) {
  Type type = site.input(0).type;
  type.optional = false;
  site.SetType(std::move(type));
}

void InferOptionalHasElement(Site& site) { site.SetType(Type::Tensor(DType::kBool, Dims{})); }

}  // namespace

void AddContainerRules(Rules& rules) {
  rules.Add({"SequenceEmpty"}, InferSequenceEmpty);
  rules.Add({"SequenceConstruct"}, InferSequenceConstruct);
  rules.Add({"SequenceInsert"}, InferSequenceInsert);
  rules.Add({"SequenceErase"}, InferSequenceErase);
  rules.Add({"SequenceAt"}, InferSequenceAt);
  rules.Add({"SequenceLength"}, InferSequenceLength);
  rules.Add({"SplitToSequence"}, InferSplitToSequence);
  rules.Add({"ConcatFromSequence"}, InferConcatFromSequence);
  rules.Add({"Optional"}, InferOptional);
  rules.Add({"OptionalGetElement"}, InferOptionalGetElement);
  rules.Add({"OptionalHasElement"}, InferOptionalHasElement);
}

}  // namespace tsonnx::ir::inference
