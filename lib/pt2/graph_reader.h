#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/pt2/fields.h"
#include "lib/pt2/operators.h"

namespace tsonnx::pt2 {

// A tape in the making, with the checks that its return will make.
struct Draft {
  Typed Add(tape::Step step, Typed::Type type = Typed::Type::kOther);
  Typed AddInput(Typed::Type type);
  tape::Tape Return(const std::vector<Typed>& outputs) &&;

  tape::Tape steps;
  std::vector<tape::Check> checks;
};

// Puts the nodes of one graph on a tape.
class GraphReader {
 public:
  GraphReader(const Json& graph, Draft& draft, bool autocasts = false, int depth = 0);

  // Gives the graph's outputs.
  std::vector<Typed> Read(const std::vector<Typed>& inputs) &&;

  Typed Argument(const Json& argument, bool is_real = false, int depth = 0) const;

 private:
  std::vector<Typed> Flattened(const Json& argument) const;
  void Bind(const Json& output, Typed value);
  void BindEach(const Json& outputs, const std::vector<Typed>& values);

  void ReadNode(const Json& node);
  void ReadOperator(const Json& node, const std::string& target, size_t first_input, size_t first_output);
  void ReadControl(const Json& node, std::string_view name);
  void ReadRegion(const Json& node, size_t graph_position, bool autocasts);
  void ReadArithmetic(const Json& node, const std::string& target);
  tape::Tape ReadBody(const Json& argument, const std::vector<Typed>& operands, bool is_condition) const;

  const Json& graph_;
  Draft& draft_;
  bool autocasts_;
  int depth_;
  absl::flat_hash_map<std::string, Typed> values_;  // by name
};

}  // namespace tsonnx::pt2
