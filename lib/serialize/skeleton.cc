#include "lib/serialize/skeleton.h"

#include <google/protobuf/arena.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_cat.h"
#include "lib/ir/deferred.h"
#include "lib/ir/value_map.h"
#include "lib/serialize/name_table.h"
#include "lib/serialize/protos.h"

namespace tsonnx::serialize {
namespace {

constexpr int kIdentityOfSequenceOpset = 14;
// Protobuf reads messages 100 deep. A subgraph takes three levels, and the deepest type in it nine.
constexpr int kMaxSubgraphDepth = 30;
constexpr size_t kNodesInPiece = 256;  // a node with subgraphs can overrun it
constexpr size_t kPieceMemory = size_t{512} << 10;

int LowestIrVersion(int opset) {
  constexpr int kVersionOfOpset11 = 6;
  constexpr std::array kOpsetsThatRaiseIt{12, 15, 19, 21, 23, 24, 25};
  return kVersionOfOpset11 +
         static_cast<int>(std::ranges::count_if(kOpsetsThatRaiseIt, [&](int first) { return first <= opset; }));
}

// Shape inference reads axes, sizes and scales, and can read them neither from outside the file nor from an outer
// graph.
bool MaySteerShapes(const ir::TensorData& data) {
  const int64_t limit = data.dtype() == ir::DType::kInt64 ? 8192 : 8;
  return data.shape().size() <= 1 && data.numel() <= limit;
}

bool IsLarge(const ir::TensorData& data) { return data.byte_size() >= 1024 && !MaySteerShapes(data); }

onnx::TypeProto& Declare(const std::string& name, onnx::ValueInfoProto& info) {
  info.set_name(name);
  return *info.mutable_type();
}

void AddSmallInitializer(const std::string& name, const ir::TensorData& data, onnx::GraphProto& graph) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  Describe(data, tensor);
}

[[noreturn]] void RefuseNesting(const ir::Node& node) {
  throw ir::Refusal({.reason = absl::StrCat("loops and branches that depend on run-time values nest more than ",
                                            kMaxSubgraphDepth, " deep, and no runtime could read such a file"),
                     .hint = "make some trip counts static, or merge some loops",
                     .origin = node.origin});
}

std::string_view SubgraphName(const ir::Node& node, size_t position) {
  if (node.op == "Loop") return "body";
  return position == 0 ? "then_branch" : "else_branch";
}

// One graph as it is being written.
struct Scope {
  onnx::GraphProto* proto;  // of the main graph, the piece at hand
  int depth;
  std::vector<std::string> output_names;  // empty until a node of this graph produces the output
  absl::flat_hash_map<const ir::Value*, size_t> output_positions;
  absl::node_hash_map<const ir::Value*, std::optional<std::string>> local_constants;
};

class Translation {
 public:
  Translation(const ir::Model& model, const Options& options, const PieceSink& sink)
      : model_(model), options_(options), sink_(sink), names_(model) {}

  Skeleton Run() && {
    ReserveGivenNames();
    AddHeader();
    AddInterface();
    for (const auto& [input, data] : model_.input_defaults) AddInitializer(input->name, data, /*is_input=*/true);
    Scope scope = Open(model_.main, NewPiece(), /*depth=*/0);
    AddContents(model_.main, scope);
    sink_(piece_, skeleton_);
    return std::move(skeleton_);
  }

 private:
  static bool IsMain(const Scope& scope) { return scope.depth == 0; }

  // The interface comes first, then the weights; every other name gives way to these.
  void ReserveGivenNames() {
    const auto reserve = [&](const std::string& name) {
      ir::Require(value_names_.Reserve(name), "two inputs or outputs of the model are named '", name, "'");
    };
    for (const ir::Value* input : model_.main.inputs) {
      reserve(input->name);
      names_[input] = input->name;
    }
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      if (!IsInputOfTheSameName(i)) reserve(model_.outputs[i].name);
    }
    const auto claim = [&](const ir::Value* value) {
      const bool is_weight = value != nullptr && !value->name.empty() && (value->constant || IsDeferredWeight(*value));
      if (is_weight && !weight_names_.contains(value)) weight_names_[value] = value_names_.Claim(value->name);
    };
    ir::ForEachNode(model_.main, [&](const ir::Node& node) {
      if (!ir::IsDeferredWeight(node)) std::ranges::for_each(node.inputs, claim);
    });
  }

  bool IsInputOfTheSameName(size_t output) const {
    return names_[model_.main.outputs[output]] == model_.outputs[output].name;
  }

  void AddHeader() {
    onnx::ModelProto& proto = skeleton_.proto;
    proto.set_ir_version(LowestIrVersion(model_.opset));
    proto.set_producer_name("tsonnx");
    proto.set_producer_version(TSONNX_VERSION);
    ImportOpset("", model_.opset);
    for (const auto& [key, value] : model_.metadata) {
      onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    }
  }

  void ImportOpset(const std::string& domain, int version) {
    if (!domains_.insert(domain).second) return;
    onnx::OperatorSetIdProto& opset = *skeleton_.proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }

  void AddInterface() {
    main_.set_name("main");
    for (const ir::Value* input : model_.main.inputs) {
      const auto labels = model_.input_axis_labels.find(input->name);
      DescribeInterface(input->type,
                        labels == model_.input_axis_labels.end() ? std::map<int64_t, std::string>() : labels->second,
                        Declare(input->name, *main_.add_input()));
    }
    for (size_t i = 0; i < model_.main.outputs.size(); ++i) {
      const ir::OutputDeclaration& declared = model_.outputs[i];
      ir::Type type = declared.type;
      if (!type.shape) type.shape = model_.main.outputs[i]->type.shape;  // a pass may have settled the rank
      DescribeInterface(type, declared.axis_names, Declare(declared.name, *main_.add_output()));
    }
  }

  onnx::GraphProto& NewPiece() {
#ifdef __SANITIZE_ADDRESS__
    // Repeated fields mark their spare room, and a protobuf built without the sanitizer leaves the marks behind.
    ASAN_UNPOISON_MEMORY_REGION(memory_->data(), memory_->size());
#endif
    arena_.Reset();
    piece_.sources.clear();
    piece_.graph = google::protobuf::Arena::Create<onnx::GraphProto>(&arena_);
    return *piece_.graph;
  }

  static Scope Open(const ir::Graph& graph, onnx::GraphProto& proto, int depth) {
    Scope scope{.proto = &proto, .depth = depth, .output_names = std::vector<std::string>(graph.outputs.size())};
    for (size_t i = 0; i < graph.outputs.size(); ++i) scope.output_positions.try_emplace(graph.outputs[i], i);
    return scope;
  }

  void AddSubgraph(const ir::Graph& graph, const std::string& name, onnx::GraphProto& proto, int depth) {
    proto.set_name(name);
    for (const ir::Value* input : graph.inputs) {
      const std::string& claimed =
          names_[input].emplace(value_names_.Claim(absl::StrCat(name, "/input", proto.input_size())));
      Describe(input->type, Declare(claimed, *proto.add_input()));
    }
    Scope scope = Open(graph, proto, depth);
    AddContents(graph, scope);
  }

  void AddContents(const ir::Graph& graph, Scope& scope) {
    for (const ir::Node* node : graph.nodes) {
      if (ir::IsDeferredWeight(*node)) continue;
      if (IsMain(scope) && piece_.sources.size() >= kNodesInPiece) {
        sink_(piece_, skeleton_);
        scope.proto = &NewPiece();
      }
      AddNode(*node, scope);
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) AddOutput(*graph.outputs[i], i, scope);
  }

  void AddOutput(const ir::Value& value, size_t position, Scope& scope) {
    std::string& name = scope.output_names[position];
    if (IsMain(scope)) {
      const std::string& declared = model_.outputs[position].name;
      if (name.empty() && NameOf(value, scope) != declared) AddCopy(value, declared, scope);
      return;
    }
    if (name.empty()) {
      name = value_names_.Claim(absl::StrCat(scope.proto->name(), "/output", position));
      AddCopy(value, name, scope);
    }
    Describe(value.type, Declare(name, *scope.proto->add_output()));
  }

  // ONNX wants each output to come from a node of its own graph, under a name of its own.
  void AddCopy(const ir::Value& value, const std::string& name, Scope& scope) {
    const auto add = [&](std::string_view op, std::initializer_list<std::string> inputs, const std::string& output) {
      onnx::NodeProto& node = NewNode(op, nullptr, scope);
      node.mutable_input()->Add(inputs.begin(), inputs.end());
      node.add_output(output);
    };
    if (!value.type.sequence || model_.opset >= kIdentityOfSequenceOpset) {
      return add("Identity", {NameOf(value, scope)}, name);
    }
    const std::string extra = value_names_.Claim("constant");
    const std::string longer = value_names_.Claim(name);
    AddSmallInitializer(extra, ir::TensorData::FromInts(value.type.dtype, {0}, {}),
                        IsMain(scope) ? main_ : *scope.proto);
    add("SequenceInsert", {NameOf(value, scope), extra}, longer);
    add("SequenceErase", {longer}, name);
  }

  void AddNode(const ir::Node& node, Scope& scope) {
    onnx::NodeProto& proto = NewNode(node.op, node.origin, scope);
    piece_.sources.emplace_back(proto.name(), &node);
    for (const ir::Value* input : node.inputs) proto.add_input(input == nullptr ? "" : NameOf(*input, scope));
    for (const ir::Attribute& attribute : node.attributes) Describe(attribute, *proto.add_attribute());
    for (size_t i = 0; i < node.subgraphs.size(); ++i) {
      if (scope.depth == kMaxSubgraphDepth) RefuseNesting(node);
      onnx::AttributeProto& attribute = *proto.add_attribute();
      attribute.set_name(SubgraphName(node, i));
      attribute.set_type(onnx::AttributeProto::GRAPH);
      AddSubgraph(*node.subgraphs[i], absl::StrCat(proto.name(), "/", attribute.name()), *attribute.mutable_g(),
                  scope.depth + 1);
    }
    for (const ir::Value* output : node.outputs) {
      std::string name = node.outputs.size() == 1 ? proto.name() : absl::StrCat(proto.name(), ":", proto.output_size());
      if (const auto found = scope.output_positions.find(output); found != scope.output_positions.end()) {
        name = IsMain(scope) ? model_.outputs[found->second].name : value_names_.Claim(name);
        scope.output_names[found->second] = name;
      } else {
        name = value_names_.Claim(name);
        // Nobody can infer what an operator of another domain gives.
        if (options_.declare_all_types || proto.has_domain()) {
          Describe(output->type, Declare(name, *scope.proto->add_value_info()));
        }
      }
      proto.add_output(name);
      names_[output] = std::move(name);
    }
  }

  onnx::NodeProto& NewNode(std::string_view op, const ir::OriginPtr& origin, Scope& scope) {
    onnx::NodeProto& proto = *scope.proto->add_node();
    if (const size_t split = op.rfind("::"); split != std::string_view::npos) {
      const std::string domain(op.substr(0, split));
      const auto listed = model_.custom_opsets.find(domain);
      ImportOpset(domain, listed == model_.custom_opsets.end() ? 1 : listed->second);
      proto.set_domain(domain);
      op.remove_prefix(split + 2);
    }
    proto.set_op_type(op);
    const bool in_module = origin && !origin->module_path.empty();
    proto.set_name(node_names_.Claim(in_module ? absl::StrCat(origin->module_path, "/", op) : std::string(op)));
    if (options_.source_lines && origin) {
      const ir::SourceLine source = origin->source();
      if (source.line != 0) proto.set_doc_string(absl::StrCat(source.file, ":", source.line, ": ", source.text));
    }
    return proto;
  }

  // A constant becomes an initializer when it is first used.
  const std::string& NameOf(const ir::Value& value, Scope& scope) {
    const bool local = !IsMain(scope) && value.constant && value.name.empty() && MaySteerShapes(*value.constant);
    std::optional<std::string>& known = local ? scope.local_constants[&value] : names_[&value];
    if (known) return *known;
    const auto reserved = weight_names_.find(&value);
    const std::string& name = known.emplace(reserved != weight_names_.end()
                                                ? reserved->second
                                                : value_names_.Claim(value.name.empty() ? "constant" : value.name));
    if (local) {
      AddSmallInitializer(name, *value.constant, *scope.proto);
    } else if (value.constant) {
      AddInitializer(name, *value.constant, /*is_input=*/false);
    } else if (IsDeferredWeight(value)) {
      skeleton_.large_tensors.push_back({.name = name, .payload = Payload(*value.producer)});
    } else {
      throw ir::Refusal({.reason = "a value is used outside the graph that computes it",
                         .origin = value.producer == nullptr ? nullptr : value.producer->origin});
    }
    return name;
  }

  void AddInitializer(const std::string& name, const ir::TensorData& data, bool is_input) {
    if (IsLarge(data)) {
      skeleton_.large_tensors.push_back({.name = name, .payload = Payload(data), .is_input = is_input});
    } else {
      AddSmallInitializer(name, data, main_);
    }
  }

  const ir::Model& model_;
  const Options& options_;
  const PieceSink& sink_;
  Skeleton skeleton_;
  onnx::GraphProto& main_ = *skeleton_.proto.mutable_graph();
  std::unique_ptr<std::array<char, kPieceMemory>> memory_ =
      std::make_unique_for_overwrite<std::array<char, kPieceMemory>>();
  google::protobuf::Arena arena_{memory_->data(), memory_->size()};
  Piece piece_;
  NameTable node_names_;
  NameTable value_names_;
  ir::ValueMap<std::optional<std::string>> names_;                   // of what has been written
  absl::flat_hash_map<const ir::Value*, std::string> weight_names_;  // set aside beforehand
  std::set<std::string> domains_;
};

}  // namespace

ir::OriginPtr Piece::OriginOf(std::string_view node_name) const {
  for (const auto& [name, node] : sources) {
    if (name == node_name) return node->origin;
  }
  return nullptr;
}

Skeleton Translate(const ir::Model& model, const Options& options, const PieceSink& sink) {
  return Translation(model, options, sink).Run();
}

onnx::ValueInfoProto AsInput(const LargeTensor& tensor) {
  onnx::ValueInfoProto input;
  Describe(ir::Type::Tensor(tensor.payload.dtype(), ir::ToDims(tensor.payload.shape())), Declare(tensor.name, input));
  return input;
}

void DeclareLargeTensorsAsInputs(Skeleton& skeleton) {
  for (const LargeTensor& tensor : skeleton.large_tensors) {
    if (!tensor.is_input) *skeleton.proto.mutable_graph()->add_input() = AsInput(tensor);
  }
}

}  // namespace tsonnx::serialize
