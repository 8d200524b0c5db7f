#include "lib/lowering/call.h"

#include <algorithm>
#include <array>

#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/torch_codes.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

// Where and how a tensor is stored does not change its values.
constexpr std::array<std::string_view, 5> kPlacementArguments = {"device", "pin_memory", "non_blocking",
                                                                 "requires_grad", "memory_format"};

[[noreturn]] void RefuseKind(std::string_view name, const Value& value) {
  ir::Refuse("`", name, "` is ", value.kind_name(), ", which is not supported here");
}

template <typename T>
T RequireKnown(std::optional<T> value, std::string_view name) {
  if (!value) {
    ir::RefuseWithHint(absl::StrCat("`", name, "` is only known at run time, but ONNX needs it as a constant"),
                       "make it a constant, or make static the axes that it is computed from");
  }
  return *std::move(value);
}

Scalar ToScalar(const Value& value, std::string_view name) {
  if (const auto* scalar = value.get_if<Scalar>()) return *scalar;
  if (const auto* tensor = value.get_if<Tensor>()) return Scalar::Of(*tensor);
  RefuseKind(name, value);
}

const Values& ToItems(const Value& value, std::string_view name) {
  if (!value.is<List>() && !value.is<Tuple>()) RefuseKind(name, value);
  return *value.children();
}

}  // namespace

Call::Call(Context& context, const Schema& schema, Values arguments, Site site)
    : context_(&context),
      schema_(&schema),
      arguments_(std::move(arguments)),
      uses_(arguments_.size()),
      site_(std::move(site)) {}

std::optional<size_t> Call::Position(std::string_view name) const {
  const auto found = std::ranges::find(schema_->arguments, name, &Schema::Argument::name);
  if (found == schema_->arguments.end()) return std::nullopt;
  return found - schema_->arguments.begin();
}

bool Call::has(std::string_view name) const {
  const std::optional<size_t> position = Position(name);
  return position && !arguments_[*position].is<None>();
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto position = Position(name)) uses_[*position].read = true;
  }
}

const Value& Call::value(size_t position) {
  if (position >= arguments_.size()) ir::Refuse(schema_->key(), " has no argument at position ", position);
  uses_[position].read = true;
  return arguments_[position];
}

const Value& Call::value(std::string_view name) {
  const std::optional<size_t> position = Position(name);
  if (!position) ir::Refuse(schema_->key(), " has no argument `", name, "`");
  return value(*position);
}

Tensor Call::tensor(std::string_view name) {
  const Value given = Resolve(*context_, value(name));
  const std::optional<DType> promoted = uses_[*Position(name)].operand_type;
  if (const auto* tensor = given.get_if<Tensor>()) {
    return promoted && ir::IsHalf(*promoted) && !ir::IsComplex(tensor->dtype()) ? Cast(*tensor, *promoted) : *tensor;
  }
  const Scalar number = ToScalar(given, name);
  return number.ToTensor(*context_, promoted.value_or(number.dtype()));
}

std::vector<std::optional<Tensor>> Call::optional_tensors(std::string_view name) {
  const Value given = Resolve(*context_, value(name));
  std::vector<std::optional<Tensor>> tensors;
  for (const Value& item : ToItems(given, name)) {
    if (!item.is<None>() && !item.is<Tensor>()) RefuseKind(name, item);
    tensors.push_back(item.is<None>() ? std::nullopt : std::optional(item.as<Tensor>()));
  }
  return tensors;
}

Tensors Call::tensors(std::string_view name) {
  Tensors tensors;
  for (const std::optional<Tensor>& tensor : optional_tensors(name)) {
    if (!tensor) RefuseKind(name, None{});
    tensors.push_back(*tensor);
  }
  return tensors;
}

Scalar Call::scalar(std::string_view name) { return ToScalar(Resolve(*context_, value(name)), name); }
Dim Call::dim(std::string_view name) { return scalar(name).ToDim(); }

Dims Call::dims(std::string_view name) {
  const Value given = Resolve(*context_, value(name));
  if (const auto* scalar = given.get_if<Scalar>()) return {scalar->ToDim()};
  if (const auto* sequence = given.get_if<Sequence>()) return ToDims(sequence->items);
  Dims dims;
  for (const Value& item : ToItems(given, name)) dims.push_back(ToScalar(item, name).ToDim());
  return dims;
}

Dims Call::dims(std::string_view name, size_t count) {
  Dims given = dims(name);
  if (given.size() == 1) return Dims(count, given.front());
  RaiseUnless(given.empty() || given.size() == count, "`", name, "` must have 1 or ", count, " items, not ",
              given.size());
  return given;
}

int64_t Call::integer(std::string_view name) { return RequireKnown(dim(name).known(), name); }
double Call::real(std::string_view name) { return RequireKnown(scalar(name).known(), name); }
bool Call::flag(std::string_view name) { return real(name) != 0; }
Ints Call::integers(std::string_view name) { return RequireKnown(ir::Known(dims(name)), name); }
Ints Call::integers(std::string_view name, size_t count) { return RequireKnown(ir::Known(dims(name, count)), name); }
DType Call::dtype(std::string_view name) { return ir::FromTorchCode(integer(name)); }

std::vector<double> Call::reals(std::string_view name) {
  const Value given = Resolve(*context_, value(name));
  std::vector<double> reals;
  for (const Value& item : ToItems(given, name)) reals.push_back(RequireKnown(ToScalar(item, name).known(), name));
  return reals;
}

const std::string& Call::string(std::string_view name) {
  const Value& given = value(name);
  RejectPoison(given);
  if (!given.is<std::string>()) RefuseKind(name, given);
  return given.as<std::string>();
}

namespace {

int64_t WrapAxis(int64_t axis, int64_t rank, std::string_view name) {
  const int64_t extent = std::max<int64_t>(rank, 1);
  RaiseUnless(axis >= -extent && axis < extent, "`", name, "` is ", axis, ", which is out of range for rank ", rank);
  return axis < 0 ? axis + extent : axis;
}

}  // namespace

int64_t Call::axis(std::string_view name, int64_t rank) { return WrapAxis(integer(name), rank, name); }

Ints Call::axes(std::string_view name, const Tensor& of) {
  if (!has(name)) return {};
  Ints axes;
  for (const int64_t given : integers(name)) {
    const int64_t axis = WrapAxis(given, of.rank(), name);
    RaiseUnless(std::ranges::find(axes, axis) == axes.end(), "`", name, "` names axis ", axis, " twice");
    axes.push_back(axis);
  }
  return axes;
}

std::optional<Tensor> Call::optional_tensor(std::string_view name) {
  return has(name) ? std::optional(tensor(name)) : std::nullopt;
}

std::optional<DType> Call::optional_dtype(std::string_view name) {
  return has(name) ? std::optional(dtype(name)) : std::nullopt;
}

void Call::Overwrite(std::string_view name, const Value& value) {
  const ViewPtr view = ViewOf(*context_, site_.references.at(Position(name).value()));
  if (const auto* tensor = value.get_if<Tensor>()) {
    WriteView(*context_, *view, AssumeShape(*tensor, this->tensor(name).shape()));
    return;
  }
  ignore({name});
  context_->heap().DiscountRead(view->storage);
  PoisonDoubtfulAliases(*context_, view->storage);
  context_->heap().Write(view->storage, value);
}

void Call::RefuseUnreadArguments() const {
  for (size_t i = 0; i < schema_->arguments.size(); ++i) {
    const Schema::Argument& argument = schema_->arguments[i];
    const Value& given = arguments_[i];
    if (uses_[i].read || given.is<None>()) continue;
    if (std::ranges::find(kPlacementArguments, argument.name) != kPlacementArguments.end()) continue;
    if (argument.name == "layout" && Identical(given, kStridedLayout)) continue;
    if (argument.default_value && Identical(Resolve(*context_, given), *argument.default_value)) continue;
    ir::Refuse("its argument `", argument.name, "` is not supported", argument.default_value ? " with this value" : "");
  }
}

}  // namespace tsonnx::lowering
