#include "lib/lowering/value.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tsonnx::lowering {
namespace {

bool IdenticalTensors(const Tensor& a, const Tensor& b) {
  if (a.value() != b.value() || a.dtype() != b.dtype()) return false;
  const Quantization* p = a.quantization();
  const Quantization* q = b.quantization();
  return p == q ||
         (p->axis == q->axis && p->scale.value() == q->scale.value() && p->zero_point.value() == q->zero_point.value());
}

bool IdenticalScalars(const Scalar& a, const Scalar& b) {
  if (a.dtype() != b.dtype()) return false;
  if (a.is_int()) return a.ToDim() == b.ToDim();
  if (a.run_time() != nullptr || b.run_time() != nullptr) {
    return a.run_time() != nullptr && b.run_time() != nullptr && IdenticalTensors(*a.run_time(), *b.run_time());
  }
  // By bits: NaN is itself, and 0.0 is not -0.0.
  using Bits = std::array<uint64_t, 2>;
  return std::bit_cast<Bits>(*a.known_complex()) == std::bit_cast<Bits>(*b.known_complex());
}

bool AllIdentical(const Values& a, const Values& b) { return std::ranges::equal(a, b, Identical); }

}  // namespace

Value::Value() = default;
Value::Value(None none) : payload_(none) {}
Value::Value(Uninitialized uninitialized) : payload_(uninitialized) {}
Value::Value(Poison poison) : payload_(std::move(poison)) {}
Value::Value(Tensor tensor) : payload_(std::move(tensor)) {}
Value::Value(Scalar scalar) : payload_(std::move(scalar)) {}
Value::Value(std::string string) : payload_(std::move(string)) {}
Value::Value(Device device) : payload_(std::move(device)) {}
Value::Value(Tuple tuple) : payload_(std::move(tuple)) {}
Value::Value(List list) : payload_(std::move(list)) {}
Value::Value(Sequence sequence) : payload_(std::move(sequence)) {}
Value::Value(Table table) : payload_(std::move(table)) {}
Value::Value(Dict dict) : payload_(std::move(dict)) {}
Value::Value(Optional optional) : payload_(std::move(optional)) {}
Value::Value(Record record) : payload_(std::move(record)) {}
Value::Value(Ref ref) : payload_(ref) {}
Value::Value(ViewPtr view) : payload_(std::move(view)) {}
Value::Value(ObjectPtr object) : payload_(std::move(object)) {}
Value::Value(Dim integer) : payload_(Scalar(std::move(integer))) {}
Value::Value(const Tensors& tensors) : payload_(List{{tensors.begin(), tensors.end()}}) {}
Value::Value(const Dims& integers) : payload_(List{{integers.begin(), integers.end()}}) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

std::string_view Value::kind_name() const {
  // In the order of Payload.
  static constexpr std::array<std::string_view, std::variant_size_v<Payload>> kNames = {
      "None",
      "an unset variable",
      "a value that cannot be exported",
      "a tensor",
      "a number",
      "a string",
      "a device",
      "a tuple",
      "a list",
      "a list of run-time length",
      "a list of containers of run-time length",
      "a dict",
      "a value that may be None at run time",
      "a sparse tensor, enum member or packed object",
      "an object",
      "a tensor",
      "an object"};
  return kNames.at(payload_.index());
}

void Value::RefuseKind() const { ir::Refuse(kind_name(), " is not supported here"); }

Values* Value::children() {
  if (auto* tuple = std::get_if<Tuple>(&payload_)) return &tuple->items;
  if (auto* list = std::get_if<List>(&payload_)) return &list->items;
  if (auto* dict = std::get_if<Dict>(&payload_)) return &dict->values;
  if (auto* record = std::get_if<Record>(&payload_)) return &record->fields;
  return nullptr;
}

const Values* Value::children() const { return const_cast<Value*>(this)->children(); }

const Value& Record::field(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  ir::Require(found != names.end(), type, " has no field `", name, "`");
  return fields[found - names.begin()];
}

bool Identical(const Value& a, const Value& b) {
  const auto both = [&]<typename T>(std::type_identity<T>, const auto& same) {
    return a.is<T>() && b.is<T>() && same(a.as<T>(), b.as<T>());
  };
  using std::type_identity;
  return (a.is<None>() && b.is<None>()) || both(type_identity<Ref>(), std::equal_to()) ||
         both(type_identity<Tensor>(), IdenticalTensors) || both(type_identity<Scalar>(), IdenticalScalars) ||
         both(type_identity<std::string>(), std::equal_to()) || both(type_identity<ViewPtr>(), std::equal_to()) ||
         both(type_identity<ObjectPtr>(), std::equal_to()) ||
         both(type_identity<Device>(), [](auto& x, auto& y) { return x.type == y.type; }) ||
         both(type_identity<Tuple>(), [](auto& x, auto& y) { return AllIdentical(x.items, y.items); }) ||
         both(type_identity<List>(), [](auto& x, auto& y) { return AllIdentical(x.items, y.items); }) ||
         both(type_identity<Sequence>(), [](auto& x, auto& y) { return IdenticalTensors(x.items, y.items); }) ||
         both(type_identity<Table>(), [](auto& x, auto& y) { return Identical(*x.columns, *y.columns); }) ||
         both(type_identity<Dict>(),
              [](auto& x, auto& y) { return AllIdentical(x.keys, y.keys) && AllIdentical(x.values, y.values); }) ||
         both(type_identity<Record>(),
              [](auto& x, auto& y) { return x.type == y.type && AllIdentical(x.fields, y.fields); }) ||
         both(type_identity<Optional>(), [](auto& x, auto& y) {
           return IdenticalScalars(x.present, y.present) && Identical(*x.payload, *y.payload);
         });
}

}  // namespace tsonnx::lowering
