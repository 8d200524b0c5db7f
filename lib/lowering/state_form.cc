#include "lib/lowering/state_form.h"

#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"

namespace tsonnx::lowering {
namespace {

constexpr size_t kMostRanksOfState = 4;

[[noreturn]] void RefuseState(const std::string& name, std::string_view why) {
  ir::RefuseWithHint(absl::StrCat("the state `", name, "` cannot be held in plain tensors: ", why),
                     "keep it in a tensor of one dtype, which may grow, or in a fixed number of those");
}

ir::Type TypeWith(DType dtype, const std::vector<std::optional<int64_t>>& sizes) {
  Dims shape;
  for (const std::optional<int64_t>& size : sizes) shape.push_back(size ? Dim(*size) : Dim::Unknown());
  return ir::Type::Tensor(dtype, std::move(shape));
}

bool Generalize(std::vector<std::optional<int64_t>>& sizes, const std::vector<std::optional<int64_t>>& other) {
  bool widened = false;
  for (size_t i = 0; i < sizes.size(); ++i) widened |= sizes[i] != other[i] && std::exchange(sizes[i], std::nullopt);
  return widened;
}

}  // namespace

bool StateForm::Widen(Context& context, const Value& value, const std::string& name) {
  RejectPoison(value);
  if (value.is<None>()) return !std::exchange(may_be_none_, true);
  if (const auto* optional = value.get_if<Optional>()) {
    const bool widened = Widen(context, *optional->payload, name);
    return !std::exchange(may_be_none_, true) || widened;
  }
  if (value.is<Sequence>() || value.is<Table>()) RefuseState(name, "it is a list whose length changes");
  const bool is_fixed = value.is<std::string>() || value.is<Device>();
  const Kind kind = value.is<Tensor>()   ? Kind::kTensor
                    : value.is<Scalar>() ? Kind::kNumber
                    : is_fixed           ? Kind::kFixed
                                         : Kind::kAggregate;
  if (kind == Kind::kAggregate && value.children() == nullptr)
    RefuseState(name, "it is an object, or a view that changes");
  if (value.is<Record>()) RefuseState(name, "it is an enum or packed weights");
  const DType dtype = kind == Kind::kTensor   ? value.as<Tensor>().dtype()
                      : kind == Kind::kNumber ? value.as<Scalar>().dtype()
                                              : dtype_;
  const bool is_new = kind_ == Kind::kUnset;
  if (is_new) {
    kind_ = kind;
    dtype_ = dtype;
    if (kind == Kind::kFixed || kind == Kind::kAggregate) skeleton_ = value;
    if (Values* items = skeleton_.children()) items->assign(items->size(), None{});
  }
  if (kind != kind_) RefuseState(name, absl::StrCat("it becomes ", value.kind_name()));
  if (dtype != dtype_) RefuseState(name, absl::StrCat("it changes from ", dtype_, " to ", dtype));
  if (kind == Kind::kFixed && !Identical(value, skeleton_))
    RefuseState(name, absl::StrCat("it is ", value.kind_name(), " that changes"));
  if (kind == Kind::kNumber && ir::IsComplex(dtype)) RefuseState(name, "it is a complex number");
  if (kind == Kind::kTensor) return WidenTensor(context, value.as<Tensor>(), name) || is_new;
  return (kind == Kind::kAggregate && WidenAggregate(context, value, name)) || is_new;
}

bool StateForm::WidenTensor(Context& context, const Tensor& tensor, const std::string& name) {
  if (ir::IsQuantized(dtype_)) RefuseState(name, "it is quantized");
  const std::vector<ir::Type> cases = RankCasesOf(context, *tensor.value());
  bool widened = false;
  for (const ir::Type& type : cases) {
    Sizes sizes;
    for (const Dim& size : *type.shape) sizes.push_back(size.known());
    const auto [entry, is_new] = ranks_.try_emplace(std::ssize(sizes), sizes);
    widened |= is_new || Generalize(entry->second, sizes);
  }
  if (cases.empty() || ranks_.size() > kMostRanksOfState) RefuseState(name, "its rank keeps changing");
  return widened;
}

bool StateForm::WidenAggregate(Context& context, const Value& value, const std::string& name) {
  const Values& items = *value.children();
  const auto* dict = value.get_if<Dict>();
  if (value.kind_name() != skeleton_.kind_name() || items.size() != skeleton_.children()->size() ||
      (dict != nullptr && !Identical(List{dict->keys}, List{skeleton_.as<Dict>().keys}))) {
    RefuseState(name, absl::StrCat("it is ", value.kind_name(), " whose length or keys change"));
  }
  items_.resize(items.size());
  bool widened = false;
  for (size_t i = 0; i < items.size(); ++i) widened |= items_[i].Widen(context, items[i], absl::StrCat(name, ".", i));
  return widened;
}

bool StateForm::HasSeveralRanks() const {
  return ranks_.size() > 1 || std::ranges::any_of(items_, &StateForm::HasSeveralRanks);
}

StateForm::Sizes StateForm::SizesOfLeaf() const {
  Sizes leaf = ranks_.rbegin()->second;
  for (auto [rank, sizes] : ranks_) {
    sizes.insert(sizes.begin(), leaf.size() - rank, 1);
    Generalize(leaf, sizes);
  }
  return leaf;
}

void StateForm::AppendLeaves(Context& context, const Value* value, const std::string& name, Leaves& leaves) const {
  if (kind_ == Kind::kUnset) return;
  Scalar is_set = value != nullptr && !value->is<None>();
  if (const auto* optional = value != nullptr ? value->get_if<Optional>() : nullptr) {
    is_set = optional->present;
    value = optional->payload.get();
  }
  if (value != nullptr && value->is<None>()) value = nullptr;
  if (may_be_none_) leaves.emplace_back(name + ".is_set", is_set.ToTensor(context, DType::kBool));
  if (kind_ == Kind::kNumber)
    leaves.emplace_back(name, (value != nullptr ? value->as<Scalar>() : Scalar(0)).ToTensor(context, dtype_));
  if (kind_ == Kind::kTensor) AppendTensor(context, value != nullptr ? &value->as<Tensor>() : nullptr, name, leaves);
  for (size_t i = 0; i < items_.size(); ++i) {
    items_[i].AppendLeaves(context, value != nullptr ? &value->children()->at(i) : nullptr, absl::StrCat(name, ".", i),
                           leaves);
  }
}

void StateForm::AppendTensor(Context& context, const Tensor* tensor, const std::string& name, Leaves& leaves) const {
  const int64_t highest = ranks_.rbegin()->first;
  Ints shape;
  for (const std::optional<int64_t>& size : ranks_.rbegin()->second) shape.push_back(size.value_or(0));
  const Tensor stored =
      tensor != nullptr
          ? tensor->stored()
          : Constant(context, ir::TensorData::FromInts(ir::StoredAs(dtype_), shape,
                                                       Ints(ir::Product(ir::ToDims(shape)).constant_term(), 0)));
  if (ranks_.size() == 1) {
    leaves.emplace_back(name, stored);
    return;
  }
  leaves.emplace_back(name + ".rank",
                      stored.has_rank() ? IntTensor(context, stored.rank()) : Emit("Size", {ShapeOf(stored)}));
  if (const ir::TensorData* data = stored.constant()) {
    shape = data->shape();
    shape.insert(shape.begin(), highest - stored.rank(), 1);
    leaves.emplace_back(name, Constant(context, data->Reshaped(shape)));
    return;
  }
  const ir::ValueList inputs = {stored.value(), context.builder().IntList(Ints(highest, 1))};
  leaves.emplace_back(
      name,
      Tensor(context,
             context.builder().EmitTyped("Expand", inputs, {}, {TypeWith(stored.dtype(), SizesOfLeaf())}).front()));
}

Value StateForm::Rebuild(const std::string& name, const NextLeaf& next) const {
  if (kind_ == Kind::kUnset) return None{};
  const std::optional<Tensor> is_set =
      may_be_none_ ? std::optional(next(name + ".is_set", TypeWith(DType::kBool, {}))) : std::nullopt;
  Value value = skeleton_;
  if (kind_ == Kind::kNumber) value = Scalar::Of(next(name, TypeWith(dtype_, {})));
  if (kind_ == Kind::kTensor) value = RebuildTensor(name, next);
  for (size_t i = 0; i < items_.size(); ++i)
    value.children()->at(i) = items_[i].Rebuild(absl::StrCat(name, ".", i), next);
  if (!is_set) return value;
  return Optional{Scalar::Of(*is_set), std::make_shared<const Value>(std::move(value))};
}

Value StateForm::RebuildTensor(const std::string& name, const NextLeaf& next) const {
  const std::optional<Tensor> rank =
      ranks_.size() > 1 ? std::optional(next(name + ".rank", TypeWith(DType::kInt64, {}))) : std::nullopt;
  const Tensor leaf = next(name, TypeWith(ir::StoredAs(dtype_), SizesOfLeaf()));
  const std::function<Tensor(decltype(ranks_)::const_iterator)> from = [&](auto entry) {
    const auto at_this_rank = [&] {
      const Dims whole = leaf.shape();
      Dims shape(whole.end() - entry->first, whole.end());
      for (size_t i = 0; i < shape.size(); ++i) shape[i] = entry->second[i] ? Dim(*entry->second[i]) : shape[i];
      return Tensors{Reshape(leaf, shape)};
    };
    if (std::next(entry) == ranks_.end()) return at_this_rank().front();
    return If(Eq(*rank, entry->first), at_this_rank, [&] { return Tensors{from(std::next(entry))}; }).front();
  };
  const Tensor stored = from(ranks_.begin());
  return ir::IsComplex(dtype_) ? Tensor::Complex(stored) : stored;
}

}  // namespace tsonnx::lowering
