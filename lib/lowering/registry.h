#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/lowering/call.h"

namespace tsonnx::lowering {

// Gives the operator's result; several results are a Tuple, and none is None.
using Symbolic = std::function<Value(Call&)>;

// How the dispatcher converts an operator's operands before the symbolic reads them.
enum class Promote : uint8_t {
  kNone,
  kCommon,   // to torch.result_type of them all
  kToFloat,  // the same, but an integer or bool result becomes the default dtype
};

// Where the elements of a tensor lie in its storage.
struct Layout {
  Dims strides;
  Dim offset;

  bool operator==(const Layout&) const = default;
};

// In both rules, `call` is the one that made the view, and `piece` is its place if the operator returns several.
struct ViewRules {
  // The first argument with the view's elements replaced by `updated`, which has the view's shape and dtype. Without
  // this rule, or when it gives nothing, the view is replayed on a tensor of indices and scattered into.
  std::function<std::optional<Tensor>(Call& call, const Tensor& updated, size_t piece)> write_back;
  // The view's layout, from that of the first argument. Without this rule, or when it gives nothing, it is unknown.
  std::function<std::optional<Layout>(Call& call, const Layout& layout, const Tensor& view, size_t piece)> layout;
  // For operators that return a view or a copy: whether it is a view. Without this rule it always is.
  std::function<ir::Truth(Call& call, const std::optional<Layout>& layout)> aliases;
  // For operators that return several views: one of them, without the cost of the others.
  std::function<Tensor(Call& call, size_t piece)> read_piece;
};

// A symbolic, and what the dispatcher should do around it.
struct Registration {
  // Operands are converted as the policy says. By default they are `self` and `other`; a list of tensors may be one.
  Registration& Promoting(Promote policy, std::vector<std::string> names = {"self", "other"});

  // Complex and quantized tensors are refused, unless the symbolic takes them as they are.
  Registration& TakingComplex();
  Registration& TakingQuantized();

  // It only moves or copies the elements of these arguments. So it is run once for each part of a complex tensor, and
  // on the integers of one quantized per tensor, unless it takes them itself.
  Registration& MovingData(std::vector<std::string> names = {"self"});

  // It is linear in these arguments, so it is run once for each part of a complex tensor.
  Registration& LinearIn(std::vector<std::string> names = {"self"});

  // The result aliases the first argument, and moves its data. An operator whose schema says so is a view even without
  // this; one that can alias though its schema is silent (dropout, type_as) must be declared.
  Registration& AsView(ViewRules rules = {});

  // The result may share memory with any tensor argument (einsum, meshgrid). A write that would show it is refused.
  Registration& MayAlias();

  // The result is contiguous whatever the arguments are, or is not even when they all are. By default it follows them.
  Registration& WithContiguousResult(bool always = true);

  // Only the shape and dtype of `self` matter (zeros_like, fill, copy), so this is no read of a buffer's old state.
  Registration& IgnoringElementsOfSelf();

  // The symbolic gets references (Ref) and poison as they are, and uses the heap itself: append, __is__, stride.
  Registration& OnHeap();

  std::vector<std::string> keys;
  Symbolic symbolic;
  Promote promotion = Promote::kNone;
  std::vector<std::string> operands;
  std::vector<std::string> moved;
  bool only_moves = true;  // or else it computes with what `moved` names
  std::optional<ViewRules> view;
  std::optional<bool> contiguous_result;
  bool takes_complex = false;
  bool takes_quantized = false;
  bool may_alias = false;
  bool reads_self = true;
  bool on_heap = false;
};

// Symbolics by schema name and overload: "aten::add.Tensor", "aten::relu". In-place and out= forms need no entry of
// their own. One that has no functional twin (aten::normal_) is registered itself and returns the new value of `self`.
class Registry {
 public:
  Registry() = default;
  Registry(Registry&&) noexcept = default;
  Registry& operator=(Registry&&) noexcept = default;

  // A later entry replaces an earlier one.
  Registration& Add(std::initializer_list<std::string_view> keys, Symbolic symbolic);
  Registration& Add(std::string_view key, Symbolic symbolic) { return Add({key}, std::move(symbolic)); }

  // Every overload of `name` ("aten::eq") that has no entry of its own and takes no tensor: Python's own operators.
  Registration& AddForNonTensors(std::string_view name, Symbolic symbolic);

  // An operator, in all its overloads, that ONNX cannot express: why, and what to do instead.
  void Decline(std::initializer_list<std::string_view> names, const std::string& reason, const std::string& hint);

  // The entry for a key, so that it can be extended; null if there is none.
  Registration* Edit(std::string_view key);

  const Registration* Find(const Schema& schema) const;
  const ir::Diagnostic* FindDeclined(std::string_view name) const;
  const std::deque<Registration>& registrations() const { return registrations_; }

  static constexpr std::string_view kAnyOverload = ".*";  // how the key of AddForNonTensors ends

 private:
  std::deque<Registration> registrations_;
  absl::flat_hash_map<std::string, Registration*> by_key_;
  absl::flat_hash_map<std::string, ir::Diagnostic> declined_;
};

}  // namespace tsonnx::lowering
