#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lib/lowering/tensor.h"

namespace tsonnx::lowering {

class Value;
using Values = std::vector<Value>;
using CellId = int32_t;

struct None {};

// What a path that never gets to use a variable leaves in it.
struct Uninitialized {};

// Takes the place of a value that cannot be exported, so that the walk can go on. Using it is an error.
struct Poison {
  std::shared_ptr<const ir::Diagnostic> cause;  // null if the error has been reported already
};

// Every tensor is taken to be on the CPU.
struct Device {
  std::string type = "cpu";
};

struct Tuple {
  Values items;
  std::vector<std::string> names;  // of a named tuple's fields
};

// A list whose length is known now.
struct List {
  Values items;
};

// A list whose length is known only at run time.
struct Sequence {
  Tensor items;     // of numbers: a 1-d tensor; of tensors: an ONNX sequence, so only its value() means anything
  bool of_numbers;  // int64, float64 or bool
};

// A list of run-time length whose items are tuples, lists or dicts of one form. It is held by column: that same form,
// with a Sequence in place of each tensor and number. See tables.h.
struct Table {
  std::shared_ptr<const Value> columns;
};

// Keys are static. Entries are in insertion order.
struct Dict {
  Values keys;
  Values values;
};

// May or may not be None at run time. It is a flag and a payload, so it needs no ONNX Optional inside the graph.
struct Optional {
  Scalar present;
  std::shared_ptr<const Value> payload;  // arbitrary where absent
};

// An enum member, a function, or the unpacked fields of a C++ class such as packed weights.
struct Record {
  std::string type;
  std::vector<std::string> names;
  Values fields;

  const Value& field(std::string_view name) const;
};

// A mutable thing on the heap. Only the walk and the operators registered OnHeap ever see one.
struct Ref {
  enum class Kind : uint8_t { kTensor, kList, kDict, kObject };
  Kind kind;
  CellId cell;

  bool operator==(const Ref&) const = default;
};

// The rest are only ever found inside a cell. See views.h and objects.h.
struct View;
struct Object;
using ViewPtr = std::shared_ptr<const View>;
using ObjectPtr = std::shared_ptr<Object>;

// What a TorchScript value is, as far as it is known during export.
class Value {
 public:
  using Payload = std::variant<None, Uninitialized, Poison, Tensor, Scalar, std::string, Device, Tuple, List, Sequence,
                               Table, Dict, Optional, Record, Ref, ViewPtr, ObjectPtr>;

  Value();
  Value(None none);
  Value(Uninitialized uninitialized);
  Value(Poison poison);
  Value(Tensor tensor);
  Value(Scalar scalar);
  Value(std::string string);
  Value(Device device);
  Value(Tuple tuple);
  Value(List list);
  Value(Sequence sequence);
  Value(Table table);
  Value(Dict dict);
  Value(Optional optional);
  Value(Record record);
  Value(Ref ref);
  Value(ViewPtr view);
  Value(ObjectPtr object);
  Value(Dim integer);
  Value(const Tensors& tensors);  // a List
  Value(const Dims& integers);    // a List
  template <typename T>
    requires std::is_arithmetic_v<T>
  Value(T number) : Value(Scalar(number)) {}

  // Out of line: every file would otherwise compile its own copy of the variant's.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(payload_);
  }
  template <typename T>
  const T* get_if() const {
    return std::get_if<T>(&payload_);
  }
  // Refuses a value of another kind.
  template <typename T>
  const T& as() const {
    if (const T* found = get_if<T>()) return *found;
    RefuseKind();
  }
  template <typename T>
  T& as() {
    if (T* found = std::get_if<T>(&payload_)) return *found;
    RefuseKind();
  }

  std::string_view kind_name() const;  // "a tensor", "a list of run-time length"

  // The values directly inside a tuple, list, dict or record; null for anything else.
  const Values* children() const;
  Values* children();

 private:
  [[noreturn]] void RefuseKind() const;

  Payload payload_;
};

// Whether two values are provably the same: equal numbers and strings, the same graph value, the same cell.
bool Identical(const Value& a, const Value& b);

}  // namespace tsonnx::lowering
