#include "lib/trace/transcript.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <ranges>

#include "lib/aten/undo_writes.h"
#include "lib/program/arguments.h"
#include "lib/program/failure.h"
#include "lib/trace/layout_steps.h"

namespace tsonnx::trace {
namespace {

using tape::Operand;
using tape::Step;
using Form = tape::Read::Form;

std::string_view NameOf(const Step& step) { return step.op != nullptr ? step.op->schema().name() : std::string_view(); }

std::vector<int64_t> GeometryOf(const at::Tensor& tensor) {
  std::vector<int64_t> geometry = {static_cast<int64_t>(tensor.scalar_type()), tensor.is_conj(), tensor.is_neg(),
                                   tensor.storage_offset()};
  for (const at::IntArrayRef numbers : {tensor.sizes(), tensor.strides()})
    geometry.insert(geometry.end(), numbers.begin(), numbers.end());
  return geometry;
}

bool AreOneView(const at::Tensor& a, const at::Tensor& b) {
  return a.is_same(b) || (a.has_storage() && b.has_storage() && a.is_alias_of(b) && GeometryOf(a) == GeometryOf(b));
}

// As from_blob() makes one. Its memory may be gone when the call has returned.
bool IsBorrowed(const at::Tensor& tensor) {
  return tensor.has_storage() && tensor.numel() > 0 && tensor.storage().data_ptr().get_context() == nullptr;
}

bool HasOnlyZeros(const at::Tensor& tensor) {
  return !at::empty({0}, at::TensorOptions(tensor.device()).dtype(at::kByte)).set_(tensor.storage()).any().item<bool>();
}

// Convolutions, pools and concatenations give sizes that no short expression in the axes does.
bool DerivesSizes(const Step& step) {
  return NameOf(step) == "aten::cat" || (step.op != nullptr && step.op->schema().argumentIndexWithName("padding"));
}

}  // namespace

void Transcript::AddInputs(std::span<const at::Tensor> inputs) {
  for (const at::Tensor& input : inputs) Bind(input, Append({.kind = Step::Kind::kInput}), /*varies=*/true);
  for (const at::Tensor& input : inputs) PinSizes(input, Form::kSize);
}

Transcript::Memory* Transcript::MemoryOf(const at::Tensor& tensor) {
  if (!tensor.has_storage()) return nullptr;
  const c10::Storage& storage = tensor.storage();
  return &memories_.try_emplace(storage.unsafeGetStorageImpl(), Memory{storage.getWeakStorageImpl()}).first->second;
}

Operand Transcript::OperandOf(const at::Tensor& tensor) {
  Memory* memory = MemoryOf(tensor);
  const bool was_filled_by_hand = memory != nullptr && std::exchange(memory->is_blank, false) && !HasOnlyZeros(tensor);
  const auto found = bindings_.find(tensor.unsafeGetTensorImpl());
  if (found != bindings_.end() && !was_filled_by_hand) return found->second.operand;
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) return Operand::Constant(tensor.item());
  if (!was_filled_by_hand && !IsBorrowed(tensor)) {
    if (memory != nullptr && !memory->is_outside) {
      // data() gives another object for the same elements.
      const auto latest_first = memory->views | std::views::reverse;
      const auto twin = std::ranges::find(latest_first, GeometryOf(tensor), &View::geometry);
      if (twin != latest_first.end()) return twin->operand;
      memory->is_outside = memory->views.empty();
    }
    on_outsider_(tensor);
    return Operand::Constant(tensor);
  }
  Operand copy = Append("aten::clone", {Operand::Constant(tensor.clone()), {}});
  Bind(tensor, copy, /*varies=*/false);
  return copy;
}

void Transcript::CheckUntouched(const at::Tensor& tensor) {
  Memory* memory = MemoryOf(tensor);
  if (memory == nullptr || !memory->watch.HasChanged(tensor)) return;
  unseen_write_ = {"the code writes to a tensor in a way that no tensor operation shows",
                   "look for work on another thread, and uses of data_ptr() or accessor()"};
}

Operand Transcript::OperandOf(const c10::IValue& value, Begun& begun) {
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return {};
    CheckUntouched(tensor);
    Operand operand = OperandOf(tensor);
    const Memory* memory = MemoryOf(tensor);
    begun.varies |= memory == nullptr || memory->varies;
    begun.tensors.push_back(tensor);
    return operand;
  }
  if (value.isGenericDict()) {
    Operand dict{.kind = Operand::Kind::kDict};
    for (const auto& entry : value.toGenericDict()) {
      dict.items.push_back(Operand::Constant(entry.key()));
      dict.items.push_back(OperandOf(entry.value(), begun));
    }
    return dict;
  }
  if (!value.isList() && !value.isTuple()) return Operand::Constant(value);
  Operand container{.kind = value.isList() ? Operand::Kind::kList : Operand::Kind::kTuple};
  for (const c10::IValue& item : program::Items(value)) container.items.push_back(OperandOf(item, begun));
  return container;
}

Transcript::Begun Transcript::Begin(Step step, std::span<const c10::IValue> arguments) {
  Begun begun{.step = std::move(step)};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto first = std::ssize(begun.tensors);
    begun.step.operands.push_back(OperandOf(arguments[i], begun));
    if (begun.step.script != nullptr || aten::MayWriteTo(begun.step.op->schema().arguments()[i])) {
      begun.written.insert(begun.written.end(), begun.tensors.begin() + first, begun.tensors.end());
    }
  }
  begun.varies |= begun.step.script != nullptr || tape::DrawsRandomNumbers(begun.step);
  return begun;
}

Operand Transcript::Append(Step step) {
  step.origin = std::make_shared<const ir::Origin>(std::string(NameOf(step)));
  tape_.push_back(std::move(step));
  return Operand::Result(tape_.size() - 1);
}

Operand Transcript::Append(const std::string& key, std::vector<Operand> operands) {
  return Append({.operands = std::move(operands), .op = tape::FindOperator(key)});
}

void Transcript::Pin(Operand operand, tape::Read read) {
  Append({.kind = Step::Kind::kPin, .operands = {std::move(operand)}, .read = std::move(read)});
}

void Transcript::PinSizes(const at::Tensor& tensor, Form form) {
  const Operand operand = OperandOf(tensor);
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    Pin(Append("aten::size.int", {operand, Operand::Constant(axis)}), {.answer = tensor.size(axis), .form = form});
  }
}

void Transcript::Bind(const c10::IValue& value, const Operand& operand, bool varies,
                      std::optional<Form> size_pin_form) {
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return;
    bindings_.insert_or_assign(tensor.unsafeGetTensorImpl(),
                               Binding{decltype(Binding::tensor)(tensor.getIntrusivePtr()), operand});
    if (Memory* memory = MemoryOf(tensor)) {
      memory->varies |= varies;
      if (!memory->is_outside && memory->views.empty()) memory->watch.Remember(tensor);
      if (!memory->is_outside) memory->views.push_back({GeometryOf(tensor), operand});
    }
    if (varies && size_pin_form) PinSizes(tensor, *size_pin_form);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) {
      Bind(entry.value(), Append("aten::__getitem__.Dict_str", {operand, Operand::Constant(entry.key())}), varies,
           size_pin_form);
    }
  } else if (value.isTuple() || value.isList()) {
    const std::vector<c10::IValue> items = program::Items(value);
    if (value.isList()) Pin(operand, {.answer = std::ssize(items), .form = Form::kLength});
    for (int64_t i = 0; i < std::ssize(items); ++i) {
      const std::vector<Operand> operands = {operand, Operand::Constant(i)};
      Bind(items[i],
           value.isList() ? Append("aten::__getitem__.t", operands)
                          : Append({.kind = Step::Kind::kItem, .operands = operands}),
           varies, size_pin_form);
    }
  } else if (varies && value.isScalar()) {
    Pin(operand, {.answer = value, .how = "a call that gives a plain number"});
  } else if (varies && (value.isNone() || value.isString())) {
    Pin(operand, {.answer = value, .how = "a call that gives None or a string"});
  }
}

// Of an operator that gives a number or a bool. Nothing can tell C++ code another answer, so it is a pin.
void Transcript::AddRead(const Begun& begun, const c10::IValue& answer) {
  const std::string_view op = NameOf(begun.step);
  if (op == "aten::item" || op == "aten::_local_scalar_dense" || op == "aten::is_nonzero") {
    const Operand& tensor = begun.step.operands.front();
    Pin(answer.isBool() ? Append("aten::Bool.Tensor", {tensor}) : tensor,
        {.answer = answer.isBool() ? answer : begun.tensors.front().clone(), .how = "item()"});
    return;
  }
  // libtorch's attention asks whether its query, key and value are equal, only to save a product.
  const bool compares_sequences =
      op == "aten::equal" && begun.tensors[0].dim() == 3 && begun.tensors[0].is_floating_point();
  if (compares_sequences && begun.tensors[0].is_same(begun.tensors[1])) {
    attends_to_nan_ |= !answer.toBool();
    return;
  }
  Pin(Append(begun.step), {.answer = answer,
                           .how = absl::StrCat("the result of ", op),
                           .form = compares_sequences ? Form::kPremise : Form::kOther});
}

void Transcript::Add(Begun begun, std::span<const c10::IValue> results) {
  Step& step = begun.step;
  const c10::IValue result = results.size() == 1
                                 ? results.front()
                                 : c10::ivalue::Tuple::create(std::vector<c10::IValue>(results.begin(), results.end()));
  if (NameOf(step) == aten::kAnnouncesSetData) {
    if (!AreOneView(begun.tensors.front(), begun.tensors.back()))
      unseen_write_ = {"the code calls set_data(), which a trace cannot follow", "compute a new tensor"};
    return;
  }
  if (step.op != nullptr && result.isScalar()) {
    if (begun.varies) AddRead(begun, result);
    return;
  }
  if (step.op != nullptr && result.isTensorList()) step.pieces = std::ssize(result.toListRef());
  const Operand operand = Append(step);
  for (const at::Tensor& tensor : begun.written) {
    if (Memory* memory = MemoryOf(tensor)) {
      memory->last_write = operand.position;
      memory->varies |= begun.varies;
      if (!memory->is_outside) memory->watch.Remember(tensor);
    }
  }
  Bind(result, operand, begun.varies, begun.size_pin_form);

  const at::Tensor first = results.empty() || !results.front().isTensor() ? at::Tensor() : results.front().toTensor();
  if (!first.defined() || !first.has_storage()) return;
  if (IsLayoutStep(step) && begun.tensors.front().has_storage()) {
    layout_steps_[operand.position] = {begun.tensors.front().storage().unsafeGetStorageImpl(),
                                       first.storage().unsafeGetStorageImpl()};
  }
  // With zeros, a write that no operator has made shows, and two calls give the same.
  if (tape::LeavesUninitialised(step) && begun.written.empty() && !first.is_quantized()) {
    first.zero_();
    MemoryOf(first)->is_blank = true;
    MemoryOf(first)->watch.Forget();
  }
  if (begun.varies && DerivesSizes(step)) PinSizes(first, Form::kDerivedSize);
}

tape::Tape Transcript::Finish(Step last) {
  Append(std::move(last));
  return WithoutLayoutSteps(std::move(tape_), [&](size_t position) {
    const auto is_written_later = [&](const auto* storage) { return memories_.at(storage).last_write > position; };
    return !layout_steps_.contains(position) || std::ranges::any_of(layout_steps_.at(position), is_written_later);
  });
}

tape::Tape Transcript::Return(std::span<const at::Tensor> outputs) && {
  Step last{.kind = Step::Kind::kReturn};
  for (const at::Tensor& output : outputs) {
    ir::Require(output.defined(), "the code returns an undefined tensor");
    CheckUntouched(output);
    last.operands.push_back(OperandOf(output));
  }
  if (unseen_write_) throw program::Failure({program::Publish(*unseen_write_)}, absl::StatusCode::kUnimplemented);
  return Finish(std::move(last));
}

tape::Tape Transcript::Raise(std::optional<Begun> failed) && {
  Step last{.kind = Step::Kind::kRaise};
  if (failed) last.operands.push_back(Append(std::move(failed->step)));
  return Finish(std::move(last));
}

}  // namespace tsonnx::trace
