#include "lib/pt2/program_reader.h"

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/schemas.h"
#include "lib/pt2/conditions.h"

namespace tsonnx::pt2 {
namespace {

using lowering::Argument;
using tape::Attribute;
using tape::Operand;
using tape::Step;

constexpr int kSchemaVersion = 8;

const Json& CallSignature(const Json& module) {
  for (const Json& entry : module.at("module_call_graph")) {
    if (entry.at("fqn").get_ref<const std::string&>().empty()) return entry.at("signature");
  }
  ir::Refuse("the program has no signature");
}

// The first step that drops at random, or that updates statistics.
const Step* FindTraining(const tape::Tape& tape) {
  const auto trains = [](const Step& step) {
    if (step.op == nullptr) return false;
    const auto operand = [&](const char* name) {
      const std::optional<int> position = step.op->schema().argumentIndexWithName(name);
      return position ? &step.operands[*position] : nullptr;
    };
    const auto is_on = [&](const char* name) { return operand(name) != nullptr && operand(name)->constant == true; };
    const Operand* statistics = operand("running_mean");
    return is_on("train") ||
           (statistics != nullptr && !statistics->constant.isNone() && (is_on("training") || is_on("use_input_stats")));
  };
  const auto found = std::ranges::find_if(tape, trains);
  return found != tape.end() ? &*found : nullptr;
}

class ProgramReader {
 public:
  ProgramReader(const Json& program, const Serialized& serialized, const ReadOptions& options)
      : program_(program),
        module_(program.at("graph_module")),
        graph_(module_.at("graph")),
        serialized_(serialized),
        options_(options),
        conditions_(draft_, options.replaces_eager_code) {}

  tape::TapeProgram::Parts Read() && {
    const Json& call = CallSignature(module_);
    const Json fields = module_.value("treespec_namedtuple_fields", Json::object());
    const Json names = call.value("forward_arg_names", Json());
    const Tree arguments =
        NameArguments(ReadTree(call.at("in_spec"), fields),
                      names.is_null() ? std::vector<std::string>() : names.get<std::vector<std::string>>());
    for (const lowering::PathStep& step : arguments.steps) own_.unflattened.push_back(step.key);

    const std::vector<Typed> inputs = ReadInputs(LeafNames(arguments, "input"));
    own_.ranges = conditions_.AddRanges(program_.at("range_constraints"));
    conditions_.AddGuards(program_.value("guards_code", Json::array()), arguments, leaves_);
    conditions_.Evaluate();
    const std::vector<Typed> outputs = ReadOutputs(GraphReader(graph_, draft_).Read(inputs),
                                                   LeafNames(ReadTree(call.at("out_spec"), fields), "output"));
    parts_.tape = std::move(draft_).Return(outputs);
    Describe();
    return std::move(parts_);
  }

 private:
  // One for each input of the graph.
  std::vector<Typed> ReadInputs(const std::vector<std::string>& names) {
    const std::map<std::string, at::Tensor> tensors = serialized_.tensors();
    if (serialized_.examples.size() == names.size()) examples_ = serialized_.examples;
    examples_.resize(names.size());
    std::vector<Typed> inputs;
    for (const Json& entry : module_.at("signature").at("input_specs")) {
      const auto [kind, spec] = Alternative(entry);
      const Json& input = graph_.at("inputs").at(inputs.size());
      if (kind == "user_input" || kind == "constant_input") {
        leaves_.push_back(ReadLeaf(input, names.at(leaves_.size())));
        inputs.push_back(leaves_.back());
      } else if (kind == "token") {
        inputs.emplace_back();
      } else {
        inputs.push_back(ReadAttribute(kind, spec.at(kind + "_name"), tensors));
      }
      if (input.contains("as_tensor")) by_name_[input.at("as_tensor").at("name")] = inputs.back();
    }
    return inputs;
  }

  Typed ReadAttribute(const std::string& kind, const std::string& path,
                      const std::map<std::string, at::Tensor>& tensors) {
    const auto tensor = tensors.find(path);
    if (tensor == tensors.end()) return {.is_unreadable = true};
    using enum Attribute::Role;
    const Attribute::Role role = kind == "parameter" ? kParameter : kind == "buffer" ? kBuffer : kOther;
    if (!path.starts_with("lifted_tensor_")) parts_.attributes.push_back({path, tensor->second, role});
    return by_path_[path] = Typed::Of(tensor->second);
  }

  Typed ReadLeaf(const Json& input, const std::string& name) {
    using enum Typed::Type;
    const auto [kind, value] = Alternative(input);
    c10::IValue example = examples_[leaves_.size()];
    Typed leaf;
    if (kind == "as_tensor") {
      const Json& tensor = graph_.at("tensor_values").at(value.at("name").get<std::string>());
      const at::ScalarType dtype = ToDType(tensor.at("dtype"));
      leaf = draft_.AddInput(kTensor);
      own_.arguments.push_back({.kind = Argument::Kind::kTensor,
                                .dtype = aten::FromAten(dtype),
                                .axes = conditions_.AddTensor(leaf, name, tensor.at("sizes"))});
      if (!example.isTensor() || example.toTensor().scalar_type() != dtype ||
          example.toTensor().dim() != std::ssize(tensor.at("sizes")))
        example = {};
    } else if (kind == "as_sym_int" && value.contains("as_name")) {
      const Json& size = graph_.at("sym_int_values").at(value.at("as_name").get<std::string>());
      leaf = draft_.AddInput(kInt);
      if (size.contains("as_int")) own_.baked_numbers.insert(own_.arguments.size());
      if (!size.contains("as_int")) conditions_.AddNumber(leaf, name, size);
      example = (size.contains("as_int") ? size : size.at("as_expr").at("hint")).at("as_int").get<int64_t>();
      AddNumber(example);
    } else {
      leaf = GraphReader(graph_, draft_).Argument(input);
      if (leaf.type == kOther) return leaf;  // None, or text
      draft_.AddInput(leaf.type);  // as for eager code, a number counts among the inputs even if it is baked in
      own_.baked_numbers.insert(own_.arguments.size());
      AddNumber(example = leaf.operand.constant);
    }
    parts_.interface.parameters.push_back({name, kind == "as_tensor" ? c10::TensorType::get() : example.type()});
    parts_.interface.examples.push_back(std::move(example));
    return leaf;
  }

  void AddNumber(const c10::IValue& example) {
    const lowering::Value value = *aten::ToStaticValue(example);
    own_.arguments.push_back(
        {.kind = Argument::Kind::kNumber, .dtype = value.as<lowering::Scalar>().dtype(), .constant = value});
  }

  // A functional program returns what it would write, ahead of its results.
  std::vector<Typed> ReadOutputs(std::vector<Typed> values, const std::vector<std::string>& names) {
    std::vector<Typed> results;
    size_t leaf = 0;
    size_t position = 0;
    for (const Json& entry : module_.at("signature").at("output_specs")) {
      const auto [kind, spec] = Alternative(entry);
      const Typed& value = values.at(position++);
      if (kind == "user_output") {
        const std::string& name = names.at(leaf++);
        if (value.type == Typed::Type::kOther) continue;  // None, or text
        results.push_back(value);
        parts_.interface.output_names.push_back(name);
      } else if (kind == "user_input_mutation") {
        Write(by_name_.at(spec.at("user_input_name")), value);
      } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
        Write(by_path_.at(spec.at(kind == "buffer_mutation" ? "buffer_name" : "parameter_name")), value);
      } else {
        ir::Require(kind == "token", "the program is one for training, with an output of the kind ", kind);
      }
    }
    ir::Require(leaf == 0 || !results.empty(), "the model returns no tensor or number");
    return results;
  }

  void Write(const Typed& target, const Typed& value) {
    draft_.Add({.operands = {target.operand, value.operand, Operand::Constant(false)},
                .origin = std::make_shared<const ir::Origin>("aten::copy_"),
                .op = tape::FindOperator("aten::copy_")});
  }

  void Describe() {
    program::Interface& interface = parts_.interface;
    interface.result = c10::AnyType::get();
    interface.ran_in_eval_mode = options_.mode == Mode::kUnspecified || options_.mode == Mode::kEval;
    interface.relies_on_related_axes = true;
    parts_.has_checks = true;
    if (options_.replaces_eager_code) return;
    interface.program_inputs = std::move(own_);
    if (const Step* step = options_.mode == Mode::kEval ? FindTraining(parts_.tape) : nullptr) {
      throw ir::Refusal({"the program was exported in training mode, which it keeps",
                         "call eval() before torch.export.export", step->origin});
    }
    if (conditions_.assumed_above_one().empty()) return;
    parts_.assumptions.push_back({.reason = absl::StrCat("the model does the same at sizes 0 and 1 as at others, for ",
                                                         absl::StrJoin(conditions_.assumed_above_one(), ", ")),
                                  .origin = program::CaptureOrigin()});
  }

  const Json& program_;
  const Json& module_;
  const Json& graph_;
  const Serialized& serialized_;
  const ReadOptions& options_;

  Draft draft_;
  InputConditions conditions_;
  tape::TapeProgram::Parts parts_;
  program::ProgramInputs own_;
  std::vector<Typed> leaves_;          // of the arguments, constants too
  std::vector<c10::IValue> examples_;  // the same
  std::map<std::string, Typed> by_name_;
  std::map<std::string, Typed> by_path_;
};

}  // namespace

tape::TapeProgram::Parts ReadProgram(const Serialized& serialized, const ReadOptions& options) try {
  const Json program = ParseJson(serialized.json);
  const int version = program.at("schema_version").at("major");
  ir::Require(version == kSchemaVersion, version > kSchemaVersion ? "a newer" : "an older",
              " PyTorch wrote it: its schema has version ", version, ", and tsonnx reads ", kSchemaVersion);
  return ProgramReader(program, serialized, options).Read();
} catch (const Json::exception& error) {
  ir::Refuse("its program is damaged (", error.what(), ")");
} catch (const std::out_of_range&) {
  ir::Refuse("its program is damaged (its parts do not fit together)");
}

}  // namespace tsonnx::pt2
