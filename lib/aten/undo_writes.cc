#include "lib/aten/undo_writes.h"

#include <ATen/ATen.h>
#include <ATen/TracerMode.h>
#include <ATen/core/function_schema.h>

#include <algorithm>
#include <ranges>

#include "lib/aten/schemas.h"

namespace tsonnx::aten {
namespace {

// libtorch's callback is a bare function pointer.
thread_local UndoWrites* active = nullptr;

// Keeps our own operators out of the trace and away from the callback.
struct Unobserved {
  at::DisableRecordFunctionGuard no_callbacks;
  at::tracer::impl::NoTracerDispatchMode no_tracing;
};

at::Tensor Bytes(const c10::Storage& storage) {
  return at::empty({0}, at::TensorOptions(storage.device()).dtype(at::kByte)).set_(storage);
}

bool Writes(const at::RecordFunction& call, size_t position) {
  const std::optional<c10::FunctionSchema> schema = call.operator_schema();
  // The interpreter shows its whole stack, which ends with the arguments.
  const size_t from_end = call.inputs().size() - position;
  if (!schema || from_end > schema->arguments().size()) return false;
  return MayWriteTo(schema->arguments()[schema->arguments().size() - from_end]);
}

}  // namespace

// The norms update their statistics without saying so in their schemas.
bool MayWriteTo(const c10::Argument& parameter) {
  return IsWritten(parameter) || parameter.name().starts_with("running_");
}

UndoWrites::UndoWrites()
    : outer_(std::exchange(active, this)),
      callback_(at::addThreadLocalCallback(
          at::RecordFunctionCallback(BeforeOperator).needsInputs(true).scopes({at::RecordScope::FUNCTION}))) {}

UndoWrites::~UndoWrites() {
  at::removeCallback(callback_);
  active = outer_;
  const Unobserved unobserved;
  for (const auto& [tensor, data] : replaced_ | std::views::reverse) {
    if (!data.is_floating_point() && !data.is_complex()) tensor.set_requires_grad(false);  // or this would throw
    tensor.set_data(data);
  }
  for (const auto& [key, entry] : entries_) {
    if (entry.saved.defined()) Bytes(entry.storage).narrow(0, 0, entry.saved.numel()).copy_(entry.saved);
  }
}

void UndoWrites::Protect(const at::Tensor& tensor) {
  if (tensor.has_storage()) entries_.try_emplace(tensor.storage().unsafeGetStorageImpl(), tensor.storage());
}

bool UndoWrites::has_any() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.saved.defined(); });
}

std::unique_ptr<at::ObserverContext> UndoWrites::BeforeOperator(const at::RecordFunction& call) {
  if (active == nullptr) return nullptr;  // a worker thread has inherited the callback
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  for (size_t position = 0; position < inputs.size(); ++position) {
    const c10::IValue& input = inputs[position];
    const c10::ArrayRef<c10::IValue> items = input.isList() ? input.toListRef() : c10::ArrayRef(&input, 1);
    for (const c10::IValue& item : items) {
      if (item.isTensor() && item.toTensor().defined()) active->Observe(call, position, item.toTensor());
    }
  }
  return nullptr;
}

void UndoWrites::Observe(const at::RecordFunction& call, size_t position, const at::Tensor& operand) {
  if (!operand.has_storage()) return;
  const auto found = entries_.find(operand.storage().unsafeGetStorageImpl());
  if (found == entries_.end()) return;
  const Unobserved unobserved;
  if (position == 0 && call.name() == kAnnouncesSetData) replaced_.emplace_back(operand, operand.variable_data());
  if (found->second.saved.defined() || !Writes(call, position)) return;
  found->second.saved = Bytes(found->second.storage).clone();
}

}  // namespace tsonnx::aten
