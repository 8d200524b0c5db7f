#include "lib/ir/inference/site.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "lib/ir/inference.h"

namespace tsonnx::ir::inference {
namespace {

// Beyond this, an element is cheaper to read from its tensor than to carry as an expression.
constexpr int64_t kMaxElementComplexity = 96;

bool MayCarry(const Type& type, const Dims& contents) {
  if (!type.is_tensor() || (type.dtype != DType::kInt64 && type.dtype != DType::kBool)) return false;
  if (!type.shape || type.shape->size() > 1 || Product(*type.shape) != contents.size()) return false;
  return std::ssize(contents) <= kMaxContents && std::ranges::none_of(contents, [](const Dim& element) {
           return element.is_unknown() || element.complexity() > kMaxElementComplexity;
         });
}

}  // namespace

Site::Site(Node& node, int extra_rank) : node_(node), extra_rank_(extra_rank) {
  for (Value* output : node.outputs) {
    output->type = {.dtype = has(0) ? dtype(0) : DType::kFloat32};
    output->contents.reset();
  }
}

int64_t Site::RequiredInt(std::string_view name) const {
  const auto* found = node_.Find<int64_t>(name);
  Require(found != nullptr, "it needs the attribute ", name);
  return *found;
}

int64_t Site::Axis(const Dims& shape, int64_t fallback) const {
  return NormalizeAxis(Int("axis", fallback), std::ssize(shape));
}

const Value& Site::input(size_t index) const {
  Require(has(index), "it needs input ", index);
  return *node_.inputs[index];
}

Dims Site::shape(size_t index) {
  const Type& type = input(index).type;
  if (type.shape) return *type.shape;
  guessed_ = true;
  return UnknownSizes(type.likely_rank + extra_rank_);
}

Dims Site::shape(size_t index, size_t rank) const {
  const std::optional<Dims>& sizes = input(index).type.shape;
  if (!sizes) return UnknownSizes(rank);
  if (sizes->size() != rank) Refuse("input ", index, " must have rank ", rank, ", but has shape ", ToString(*sizes));
  return *sizes;
}

Dims Site::SpatialShape(size_t index) {
  Dims sizes = shape(index);
  Require(sizes.size() >= 2, "input ", index, " needs a batch and channels, but has rank ", sizes.size());
  return sizes;
}

const Dims* Site::contents(size_t index) const {
  const std::optional<Dims>& elements = input(index).contents;
  return elements ? &*elements : nullptr;
}

std::optional<Dims> Site::Elements(size_t index) const {
  const Value& value = input(index);
  if (value.contents) return value.contents;
  if (value.constant && IsInteger(value.type.dtype)) return ToDims(value.constant->ToInts());
  const std::optional<int64_t> count = value.type.shape ? Product(*value.type.shape).known() : std::nullopt;
  return count ? std::optional(UnknownSizes(*count)) : std::nullopt;
}

Dims Site::Elements(size_t index, size_t count) const {
  Dims elements = Elements(index).value_or(UnknownSizes(count));
  Require(elements.size() == count, "input ", index, " must have ", count, " elements, but has ", elements.size());
  return elements;
}

std::optional<Ints> Site::Constants(size_t index) const {
  const std::optional<Dims> elements = Elements(index);
  return elements ? Known(*elements) : std::nullopt;
}

int64_t Site::LikelyLength(size_t index) const {
  const Node* producer = input(index).producer;
  const bool is_shape = producer != nullptr && producer->op == "Shape";
  return (is_shape ? *producer->inputs.front() : input(0)).type.declared_rank();
}

std::optional<Ints> Site::Axes(size_t index, int64_t rank, int64_t count) const {
  const std::optional<Ints> axes = has(index) ? Constants(index) : FirstAxes(count);
  return axes ? std::optional(NormalizeAxes(*axes, rank)) : std::nullopt;
}

void Site::RequireSameDType(std::initializer_list<size_t> inputs) const {
  const DType first = dtype(*inputs.begin());
  for (const size_t index : inputs) {
    if (has(index)) Require(dtype(index) == first, "its inputs mix the dtypes ", first, " and ", dtype(index));
  }
}

void Site::RequireSameDType() const {
  for (size_t index = 1; index < node_.inputs.size(); ++index) RequireSameDType({0, index});
}

void Site::RequireDType(size_t index, DType dtype) const {
  if (!has(index)) return;
  Require(this->dtype(index) == dtype, "input ", index, " must be ", dtype, ", but is ", this->dtype(index));
}

void Site::RequireIndices(size_t index) const {
  if (has(index) && dtype(index) != DType::kInt32) RequireDType(index, DType::kInt64);
}

void Site::SetShape(Dims shape, size_t output) {
  if (output < node_.outputs.size()) node_.outputs[output]->type.shape = std::move(shape);
}

void Site::SetUnknownRank(int64_t likely_rank) {
  node_.output()->type.shape.reset();
  node_.output()->type.likely_rank = static_cast<int>(likely_rank);
}

void Site::SetDType(DType dtype, size_t output) {
  if (output < node_.outputs.size()) node_.outputs[output]->type.dtype = dtype;
}

void Site::SetDTypeFrom(std::string_view attribute, DType fallback) {
  SetDType(FromOnnxCode(Int(attribute, OnnxCode(fallback))));
}

void Site::SetType(Type type) { node_.output()->type = std::move(type); }
void Site::SetContents(Dims contents, size_t output) { node_.outputs.at(output)->contents = std::move(contents); }
void Site::KeepContents() { node_.output()->contents = input(0).contents; }

void Site::Finish() {
  for (Value* output : node_.outputs) {
    Type& type = output->type;
    if (guessed_) {
      type.likely_rank = type.declared_rank();
      type.shape.reset();
    }
    if (output->contents && !MayCarry(type, *output->contents)) output->contents.reset();
  }
}

Dim Agree(const Dim& a, const Dim& b) {
  if (a == b || b.is_unknown()) return a;
  if (a.is_unknown()) return b;
  Require(Possibly(Equal(a, b)), "sizes ", a, " and ", b, " must be equal");
  const auto cost = [](const Dim& dim) { return std::pair(dim.complexity(), dim.newest_symbol()); };
  return cost(b) < cost(a) ? b : a;
}

Dims UnknownSizes(size_t count) {
  Dims sizes(count, Dim::Unknown());
  return sizes;
}

Ints FirstAxes(int64_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Ints NormalizeAxes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = NormalizeAxis(axis, rank);
  return axes;
}

Dims Join(std::initializer_list<std::span<const Dim>> parts) {
  Dims joined;
  for (const std::span<const Dim> part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

void Rules::Add(std::initializer_list<std::string_view> ops, Rule rule) {
  for (const std::string_view op : ops) rules_.emplace(op, rule);
}

Rule Rules::Find(std::string_view op) const {
  const auto found = rules_.find(op);
  return found == rules_.end() ? nullptr : found->second;
}

}  // namespace tsonnx::ir::inference
