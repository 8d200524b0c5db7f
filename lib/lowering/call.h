#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/lowering/schema.h"
#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// The arguments of one operator, by their names in its schema. Reading is recorded: an argument that differs from its
// default and was never read refuses the export. Each reader refuses, naming the argument, what it cannot give.
// The dispatcher itself sees to device, layout, pin_memory, non_blocking, requires_grad and memory_format.
class Call {
 public:
  // What the walk knows of the place of the call.
  struct Site {
    std::optional<int64_t> unpacked_count;
    Values references;  // the arguments before they were resolved
  };

  Call(Context& context, const Schema& schema, Values arguments, Site site);

  Context& context() const { return *context_; }
  operator Context&() const { return *context_; }
  const Schema& schema() const { return *schema_; }

  // Whether this overload has the argument and it is not None. This does not count as reading it.
  bool has(std::string_view name) const;
  // For arguments that provably cannot change the result. Names that this overload lacks are skipped.
  void ignore(std::initializer_list<std::string_view> names);

  const Value& value(std::string_view name);
  const Value& value(size_t position);
  size_t size() const { return arguments_.size(); }  // more than the schema's, if it ends in "..."

  // A number becomes a 0-d tensor: of the promoted dtype if it is an operand, else int64, float64 or bool.
  Tensor tensor(std::string_view name);
  Tensors tensors(std::string_view name);
  std::vector<std::optional<Tensor>> optional_tensors(std::string_view name);

  // These may be known only at run time, and also take a tensor of one element.
  Scalar scalar(std::string_view name);
  Dim dim(std::string_view name);
  Dims dims(std::string_view name);
  Dims dims(std::string_view name, size_t count);  // one value repeats, as for `int[2] stride`; none stays none

  // These must be known now.
  int64_t integer(std::string_view name);
  double real(std::string_view name);
  bool flag(std::string_view name);
  Ints integers(std::string_view name);  // a single int is a list of one
  Ints integers(std::string_view name, size_t count);
  std::vector<double> reals(std::string_view name);
  const std::string& string(std::string_view name);
  DType dtype(std::string_view name);

  // In [0, rank). As in PyTorch, a 0-d tensor takes 0 and -1; both give 0.
  int64_t axis(std::string_view name, const Tensor& of) { return axis(name, of.rank()); }
  int64_t axis(std::string_view name, int64_t rank);
  Ints axes(std::string_view name, const Tensor& of);  // None is an empty list; refuses a repeated axis

  // For an argument that may be None, or that some overloads lack.
  std::optional<Tensor> optional_tensor(std::string_view name);
  std::optional<DType> optional_dtype(std::string_view name);
  Scalar scalar(std::string_view name, Scalar fallback) { return has(name) ? scalar(name) : std::move(fallback); }
  Dim dim(std::string_view name, Dim fallback) { return has(name) ? dim(name) : std::move(fallback); }
  int64_t integer(std::string_view name, int64_t fallback) { return has(name) ? integer(name) : fallback; }
  double real(std::string_view name, double fallback) { return has(name) ? real(name) : fallback; }
  bool flag(std::string_view name, bool fallback) { return has(name) ? flag(name) : fallback; }
  std::string string(std::string_view name, const std::string& fallback) { return has(name) ? string(name) : fallback; }

  // How many items the program unpacks a resulting list into, if it always does: the list then has that length.
  std::optional<int64_t> unpacked_count() const { return site_.unpacked_count; }

  // Writes to a tensor argument beside the result, as batch_norm does to its running statistics. The value is a Tensor,
  // or Poison from a symbolic that neither uses the argument's elements nor computes the new ones.
  void Overwrite(std::string_view name, const Value& value);

  // For the dispatcher, which promotes operands and replays views.
  std::optional<size_t> Position(std::string_view name) const;
  Values& arguments() { return arguments_; }
  const Values& arguments() const { return arguments_; }
  void SetOperandType(size_t position, DType dtype) { uses_[position].operand_type = dtype; }
  void RefuseUnreadArguments() const;

 private:
  struct Use {
    bool read = false;
    std::optional<DType> operand_type;
  };

  Context* context_;
  const Schema* schema_;
  Values arguments_;
  std::vector<Use> uses_;
  Site site_;
};

}  // namespace tsonnx::lowering
