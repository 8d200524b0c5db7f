#pragma once

#include <tsonnx/custom.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// Rewrites of the whole graph (docs/rewriting.md).

namespace tsonnx::custom {

struct Match {
  Value result;                         // of the pattern's outermost node
  std::map<std::string, Value> values;  // by their names in the pattern
};

// The main graph of a model. An If or a Loop is one node, which uses all that its bodies use.
class TSONNX_API Graph : public Builder {
 public:
  using Ports = std::vector<std::pair<std::string, Value>>;
  using Axis = std::variant<int64_t, std::string>;  // a size, or the name of a dynamic axis

  Ports inputs() const;
  Ports outputs() const;
  std::vector<Node> nodes() const;
  std::optional<Node> Producer(const Value& value) const;  // none for an input or a constant
  std::vector<Node> Uses(const Value& value) const;

  // As in "Mul(x, gate=Sigmoid(x))". A name stands for the same value wherever it occurs, and _ for any. The two inputs
  // of a commutative operator match in either order.
  std::vector<Match> Find(std::string_view pattern) const;

  // From now on `old` stands for `with`, except in the nodes that compute `with`. The two must have one dtype and
  // shape. When the rewrite ends, unused nodes go, and so does an input that was replaced and is unused.
  void Replace(const Value& old, const Value& with);

  Value AddInput(std::string name, at::ScalarType dtype, const std::vector<Axis>& shape);
  void SetOutputs(const Ports& outputs);

 private:
  friend struct api::Access;
  struct Editor;
  Graph(Builder builder, Editor* editor) : Builder(std::move(builder)), editor_(editor) {}
  Editor& editor() const;

  Editor* editor_;
};

enum class Stage : uint8_t {
  kFirst,  // before tsonnx's passes, which may change the result; the nodes are those of opset 23
  kLast,   // after all of them; the nodes are those of the file, and of its opset
};

struct Rewrite {
  std::string name;  // for errors
  std::function<void(Graph&)> run;
  Stage stage = Stage::kLast;
};

}  // namespace tsonnx::custom
