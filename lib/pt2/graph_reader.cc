#include "lib/pt2/graph_reader.h"

#include <array>
#include <cmath>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace tsonnx::pt2 {
namespace {

using tape::Control;
using tape::Operand;
using tape::Step;

constexpr int kStridedLayout = 7;

const Json& InputAt(const Json& node, size_t position) { return node.at("inputs").at(position).at("arg"); }

const Json& GraphIn(const Json& argument) { return argument.at("as_graph").at("graph"); }

Typed Literal(const Json& value, bool is_real) {
  if (value.is_boolean()) return Typed::Of(value.get<bool>());
  if (value.is_number())
    return is_real || value.is_number_float() ? Typed::Of(value.get<double>()) : Typed::Of(value.get<int64_t>());
  const std::string text = value;
  if (!is_real) return Typed::Of(text);
  return Typed::Of(double{text == "NaN" ? NAN : text.starts_with('-') ? -INFINITY : INFINITY});
}

// Several alternatives are enums, whose numbers are not c10's. Every tensor is taken to be on the CPU.
std::optional<Typed> EnumOrComplex(const std::string& kind, const Json& value) {
  if (kind == "as_none") return Typed{};
  if (kind == "as_scalar_type") return Typed::Of(ToDType(value));
  if (kind == "as_device") return Typed::Of(at::Device(at::kCPU));
  if (kind == "as_layout") return Typed::Of(value == kStridedLayout ? at::kStrided : at::kSparse);
  if (kind == "as_memory_format") {
    using enum at::MemoryFormat;
    return Typed::Of(std::array{Preserve, Contiguous, ChannelsLast, ChannelsLast3d, Preserve}.at(value.get<size_t>()));
  }
  if (kind != "as_complex") return std::nullopt;
  const auto part = [&](const char* name) {
    return Literal(value.at(name), /*is_real=*/true).operand.constant.toDouble();
  };
  return Typed::Of(c10::complex<double>(part("real"), part("imag")));
}

// Each output alone, also those in a list.
std::vector<Json> FlatOutputs(const Json& outputs) {
  std::vector<Json> all;
  for (const Json& output : outputs) {
    const auto [kind, value] = Alternative(output);
    if (!value.is_array()) all.push_back(output);
    for (size_t i = 0; value.is_array() && i < value.size(); ++i) {
      all.push_back(value[i].contains("name") || value[i].contains("as_name")
                        ? Json{{absl::StripSuffix(kind, "s"), value[i]}}
                        : value[i]);
    }
  }
  return all;
}

Step Item(const Typed& tuple, size_t index, ir::OriginPtr origin) {
  return {.kind = Step::Kind::kItem,
          .operands = {tuple.operand, Operand::Constant(static_cast<int64_t>(index))},
          .origin = std::move(origin)};
}

}  // namespace

Typed Draft::Add(Step step, Typed::Type type) {
  steps.push_back(std::move(step));
  return {Operand::Result(steps.size() - 1), type};
}

Typed Draft::AddInput(Typed::Type type) { return Add({.kind = Step::Kind::kInput}, type); }

tape::Tape Draft::Return(const std::vector<Typed>& outputs) && {
  Step end{.kind = Step::Kind::kReturn, .checks = std::move(checks)};
  for (const Typed& output : outputs) end.operands.push_back(output.operand);
  steps.push_back(std::move(end));
  MarkUses(steps, tape::Reads::kSettled);
  return std::move(steps);
}

GraphReader::GraphReader(const Json& graph, Draft& draft, bool autocasts, int depth)
    : graph_(graph), draft_(draft), autocasts_(autocasts), depth_(depth) {
  ir::Require(depth <= kMaxNesting, "its graphs are nested more than ", kMaxNesting, " deep");
}

std::vector<Typed> GraphReader::Read(const std::vector<Typed>& inputs) && {
  BindEach(graph_.at("inputs"), inputs);
  for (const Json& node : graph_.at("nodes")) {
    try {
      ReadNode(node);
    } catch (const ir::Refusal& refusal) {
      if (refusal.diagnostic().origin) throw;
      throw ir::Refusal({refusal.what(), refusal.diagnostic().hint, OriginOf(node, "")});
    }
  }
  std::vector<Typed> outputs;
  for (const Json& output : graph_.at("outputs")) outputs.push_back(Argument(output));
  return outputs;
}

// The kind of an argument need not match the schema, so all that counts is whether it is a name, a list or a literal.
Typed GraphReader::Argument(const Json& argument, bool is_real, int depth) const {
  ir::Require(depth <= kMaxNesting, "an argument is nested more than ", kMaxNesting, " deep");
  if (argument.is_primitive()) return Literal(argument, is_real);
  if (argument.is_array()) {
    Typed list = {{.kind = Operand::Kind::kList}};
    for (const Json& item : argument) {
      Typed typed = Argument(item, is_real, depth + 1);
      if (typed.dtype) list.dtype = c10::promoteTypes(list.dtype.value_or(*typed.dtype), *typed.dtype);
      list.operand.items.push_back(std::move(typed.operand));
    }
    return list;
  }
  if (argument.contains("name") || argument.contains("as_name")) {
    const auto& name = argument.at(argument.contains("name") ? "name" : "as_name").get_ref<const std::string&>();
    const auto found = values_.find(name);
    ir::Require(found != values_.end(), "tsonnx cannot read `", name,
                "`: it is a pickled object or tensor subclass, or is never computed");
    return found->second;
  }
  const auto [kind, value] = Alternative(argument);
  if (std::optional<Typed> special = EnumOrComplex(kind, value)) return *std::move(special);
  return Argument(value, absl::StrContains(kind, "float"), depth + 1);
}

std::vector<Typed> GraphReader::Flattened(const Json& argument) const {
  const auto [kind, value] = Alternative(argument);
  if (!value.is_array()) return {Argument(argument)};
  std::vector<Typed> items;
  for (const Json& item : value) items.push_back(Argument(item, absl::StrContains(kind, "float")));
  return items;
}

// An output that is a literal or None has no name. A value that could not be read stays without one.
void GraphReader::Bind(const Json& output, Typed value) {
  using enum Typed::Type;
  const auto [kind, named] = Alternative(output);
  if (!named.is_object() || !(named.contains("name") || named.contains("as_name")) || value.is_unreadable) return;
  const auto& name = named.at(named.contains("name") ? "name" : "as_name").get_ref<const std::string&>();
  const Json& tensors = graph_.at("tensor_values");
  if (const auto tensor = tensors.find(name); tensor != tensors.end()) {
    value.type = kTensor;
    value.dtype = ToDType(tensor->at("dtype"));
  } else if (value.type == kOther) {
    value.type = kind == "as_sym_int" ? kInt : kind == "as_sym_float" ? kFloat : kind == "as_sym_bool" ? kBool : kOther;
  }
  values_[name] = std::move(value);
}

void GraphReader::BindEach(const Json& outputs, const std::vector<Typed>& values) {
  const std::vector<Json> all = FlatOutputs(outputs);
  ir::Require(all.size() <= values.size(), "a graph has ", values.size(), " values where it names ", all.size());
  for (size_t i = 0; i < all.size(); ++i) Bind(all[i], values[i]);
}

void GraphReader::ReadNode(const Json& node) {
  const auto& target = node.at("target").get_ref<const std::string&>();
  std::string_view name = target;
  if (target.starts_with("torch._functorch.")) {
    ir::RefuseWithHint("the program holds a transform of torch.func that is not applied yet",
                       "save program.run_decompositions({})");
  } else if (!target.starts_with("torch.ops.")) {
    ReadArithmetic(node, target);
  } else if (target == "torch.ops.aten._assert_scalar.default") {
    // It may stand for a branch that the model took, so the file must not go on without it.
    std::string_view message = InputAt(node, 1).at("as_string").get_ref<const std::string&>();
    absl::ConsumePrefix(&message, "Runtime assertion failed for expression ");
    draft_.checks.push_back(
        {AsBool(Argument(InputAt(node, 0))).operand, OriginOf(node, ""),
         absl::StrCat("the program's assertion passes: ", message.substr(0, message.find(" on node ")))});
  } else if (target == "torch.ops.aten._assert_tensor_metadata.default") {
    return;  // it describes the example, down to its device
  } else if (!absl::ConsumePrefix(&name, "torch.ops.higher_order.")) {
    ReadOperator(node, target, 0, 0);
  } else if (name == "with_effects") {  // (token, operator, arguments...) -> (token, results...)
    Bind(node.at("outputs").at(0), {});
    ReadOperator(node, InputAt(node, 1).at("as_operator"), 2, 1);
  } else if (name == "wrap_with_set_grad_enabled") {
    ReadRegion(node, 1, autocasts_);
  } else if (name == "wrap_with_autocast") {  // (device, dtype, enabled, cache, graph, operands...)
    ReadRegion(node, 4, InputAt(node, 2) != Json{{"as_bool", false}});
  } else {
    ReadControl(node, name);
  }
}

void GraphReader::ReadOperator(const Json& node, const std::string& target, size_t first_input, size_t first_output) {
  std::vector<NamedArgument> arguments;
  for (size_t i = first_input; i < node.at("inputs").size(); ++i) {
    arguments.push_back({node.at("inputs").at(i).at("name"), Argument(InputAt(node, i))});
  }
  const Json& all = node.at("outputs");
  const std::span<const Json> outputs = std::span(all.get_ref<const Json::array_t&>()).subspan(first_output);
  std::vector<std::string> results;
  for (const Json& output : outputs)
    results.emplace_back(Alternative(output).second.is_array() ? "Tensor[]" : "Tensor");
  if (autocasts_ && !outputs.empty() && outputs.front().contains("as_tensor")) {
    const std::string name = outputs.front().at("as_tensor").at("name");
    CastAsAutocastDoes(target, ToDType(graph_.at("tensor_values").at(name).at("dtype")), arguments);
  }

  Step step = OperatorStep(target, std::move(arguments), results);
  const ir::OriginPtr origin = step.origin = OriginOf(node, step.op->schema().name());
  const size_t count = step.op->schema().returns().size();
  if (count == 1 && results == std::vector<std::string>{"Tensor[]"})
    step.pieces = Alternative(outputs.front()).second.size();
  const Typed result = draft_.Add(std::move(step));
  for (size_t i = 0; i < std::min(count, outputs.size()); ++i) {
    const Typed value = count == 1 ? result : draft_.Add(Item(result, i, origin));
    if (!Alternative(outputs[i]).second.is_array()) {
      Bind(outputs[i], value);
      continue;
    }
    int64_t index = 0;
    for (const Json& piece : FlatOutputs(Json::array({outputs[i]}))) {
      Bind(piece, draft_.Add({.operands = {value.operand, Operand::Constant(index++)},
                              .origin = origin,
                              .op = tape::FindOperator("aten::__getitem__.t")}));
    }
  }
}

void GraphReader::ReadArithmetic(const Json& node, const std::string& target) {
  std::vector<Typed> arguments;
  for (const Json& input : node.at("inputs"))
    std::ranges::move(Flattened(input.at("arg")), std::back_inserter(arguments));
  Typed result = ApplyFunction(target, std::move(arguments));
  if (result.operand.kind == Operand::Kind::kCall) {
    const tape::OperatorPtr& op = result.operand.op;
    result = draft_.Add({.operands = result.operand.items, .origin = OriginOf(node, op->schema().name()), .op = op},
                        result.type);
  }
  Bind(node.at("outputs").at(0), std::move(result));
}

// Its graph runs once, in place, on the inputs that follow it.
void GraphReader::ReadRegion(const Json& node, size_t graph_position, bool autocasts) {
  std::vector<Typed> operands;
  for (size_t i = graph_position + 1; i < node.at("inputs").size(); ++i) operands.push_back(Argument(InputAt(node, i)));
  BindEach(node.at("outputs"),
           GraphReader(GraphIn(InputAt(node, graph_position)), draft_, autocasts, depth_ + 1).Read(operands));
}

tape::Tape GraphReader::ReadBody(const Json& argument, const std::vector<Typed>& operands, bool is_condition) const {
  Draft body;
  std::vector<Typed> inputs;
  for (const Typed& operand : operands) inputs.push_back(body.AddInput(operand.type));
  std::vector<Typed> outputs = GraphReader(GraphIn(argument), body, autocasts_, depth_ + 1).Read(inputs);
  if (is_condition) outputs = {AsBool(outputs.at(0))};
  return std::move(body).Return(outputs);
}

void GraphReader::ReadControl(const Json& node, std::string_view name) {
  Control control;
  std::vector<Typed> operands;
  const auto add = [&](size_t position) {
    const std::vector<Typed> more = Flattened(InputAt(node, position));
    operands.insert(operands.end(), more.begin(), more.end());
    return more.size();
  };
  for (const Json& input : node.at("inputs")) {
    const bool writes = input.at("name") == "mutated_arg_indices" && !input.at("arg").value("as_string", "?").empty();
    if (writes && name != "cond") {
      ir::RefuseWithHint(absl::StrCat("the body of ", name, " writes to its arguments"), "return new tensors instead");
    }
  }
  if (name == "cond") {  // (condition, true graph, false graph, operands)
    add(3);
    control.bodies = {ReadBody(InputAt(node, 1), operands, false), ReadBody(InputAt(node, 2), operands, false)};
    operands.insert(operands.begin(), AsBool(Argument(InputAt(node, 0))));
  } else if (name == "while_loop") {  // (condition graph, body, carried, others)
    control = {.kind = Control::Kind::kWhile, .carried = add(2)};
    add(3);
    control.bodies = {ReadBody(InputAt(node, 0), operands, true), ReadBody(InputAt(node, 1), operands, false)};
  } else if (name == "scan" || name == "map_impl") {  // (body, [carried], scanned, others)
    const size_t scanned = name == "scan" ? 2 : 1;
    control = {.kind = Control::Kind::kScan, .carried = name == "scan" ? add(1) : 0, .scanned = add(scanned)};
    add(scanned + 1);
    control.bodies = {ReadBody(InputAt(node, 0), operands, false)};
  } else {
    ir::RefuseWithHint(
        absl::StrCat("tsonnx does not support the higher-order operator ", name),
        name.starts_with("auto_functionalized") ? "export the program as it was before run_decompositions()" : "");
  }
  const ir::OriginPtr origin = OriginOf(node, absl::StrCat("higher_order::", name));
  Step step{
      .kind = Step::Kind::kControl, .origin = origin, .control = std::make_shared<const Control>(std::move(control))};
  for (Typed& operand : operands) step.operands.push_back(std::move(operand.operand));
  const Typed tuple = draft_.Add(std::move(step));
  size_t index = 0;
  for (const Json& output : FlatOutputs(node.at("outputs"))) Bind(output, draft_.Add(Item(tuple, index++, origin)));
}

}  // namespace tsonnx::pt2
