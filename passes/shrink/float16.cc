// Softmax(Relu(MatMul(x, w)))  =>  Softmax(float32(Relu(MatMul(float16(x), w in float16))))
//
// Learned layers compute in float16, and so does what follows them without needing more range. All else stays float32.

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/common/weights.h"
#include "passes/shrink/shrink.h"

namespace tsonnx::passes {
namespace {

using enum DType;

constexpr double kSmallestNormal = 0x1p-14;
constexpr double kLargestTerm = 1000;  // beyond it, a constant is a mask

bool IsFloat32(const ir::Value* value) {
  return value != nullptr && value->type.is_tensor() && value->type.dtype == kFloat32;
}

// The stored value itself, or the one that a Transpose reads because it is shared; or null.
ir::Value* StoredBehind(ir::Value* value) {
  const ir::Node* transpose = ProducedBy(value, "Transpose");
  ir::Value* source = transpose != nullptr ? transpose->input(0) : value;
  return IsStored(source) ? source : nullptr;
}

// A product over one element is an outer one, as of positions and frequencies.
bool IsLayer(const ir::Node& node) {
  if (!IsOneOf(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) return false;
  const ir::Value* weight = StoredBehind(node.input(1));
  return weight != nullptr && !weight->name.empty() && (node.op != "MatMul" || node.input(1)->type.shape->front() != 1);
}

bool IsGate(const ir::Value* half) {
  return half->producer != nullptr && IsOneOf(*half->producer, {"HardSigmoid", "Sigmoid", "Tanh"});
}

class Narrowing {
 public:
  Replacement operator()(ir::Node& node, ir::Builder& builder) {
    if (ir::IsDeferredWeight(node) || !node.subgraphs.empty() || !std::ranges::any_of(node.inputs, IsFloat32))
      return std::nullopt;
    if (IsLayer(node) ? WeightsFit(node) : StaysInRange(node)) return InHalves(node, builder, /*goes_on=*/true);
    // What follows a table is a residual stream, which needs the range.
    if (node.op == "Gather" && IsLargeWeight(node.input(0))) return InHalves(node, builder, /*goes_on=*/false);
    for (ir::Value*& input : node.inputs) {
      if ((IsRecurrent(node) || node.op == "Add") && IsLargeWeight(input))
        input = Cast(Half({&builder, input}), kFloat32).value;
    }
    return std::nullopt;
  }

 private:
  bool Fits(const ir::Value* stored, double limit) {
    const auto [entry, is_new] = magnitudes_.try_emplace(stored);
    if (is_new) entry->second = LargestMagnitude(*stored);
    return entry->second == 0 || (entry->second >= kSmallestNormal && entry->second <= limit);
  }

  bool IsLargeWeight(const ir::Value* value) {
    return IsFloat32(value) && IsStored(value) && !value->name.empty() && value->type.declared_rank() > 1 &&
           Fits(value, kLargestTerm);
  }

  bool WeightsFit(const ir::Node& layer) {
    return std::ranges::all_of(layer.inputs, [&](ir::Value* input) {
      const ir::Value* stored = StoredBehind(input);
      return stored == nullptr || Fits(stored, ir::Highest(kFloat16));
    });
  }

  // Whether the node reads halves alone, and gives nothing much larger than they are.
  bool StaysInRange(const ir::Node& node) {
    if (!OnlyMoves(node) && !IsOneOf(node, {"Add", "Clip", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu",
                                            "MaxPool", "Mul", "PRelu", "Relu", "Shape", "Sigmoid", "Sub", "Tanh"})) {
      return false;
    }
    std::vector<const ir::Value*> halves;
    for (const ir::Value* input : node.inputs) {
      if (const auto found = halves_.find(input); found != halves_.end()) halves.push_back(found->second);
    }
    const auto is_safe = [&](const ir::Value* input) {
      return !IsFloat32(input) || halves_.contains(input) ||
             (input->constant && Fits(input, node.op == "Mul" ? 1 : kLargestTerm));
    };
    if (halves.empty() || !std::ranges::all_of(node.inputs, is_safe)) return false;
    return node.op != "Mul" || halves.size() == 1 || std::ranges::any_of(halves, IsGate);
  }

  Expr Half(Expr x) {
    constexpr int64_t kFewestDeferred = 512;
    if (const auto found = halves_.find(x.value); found != halves_.end()) return {x.builder, found->second};
    if (StoredBehind(x.value) == nullptr) return Cast(x, kFloat16);
    if (!IsStored(x.value))
      return Op("Transpose", {Half({x.builder, x.value->producer->input(0)})}, x.value->producer->attributes);
    ir::Value*& half = weights_[x.value];
    const Ints shape = ir::Known(*x.shape()).value();
    if (half == nullptr && x.value->constant && x.value->constant->numel() < kFewestDeferred) {
      half = x.builder->Weight(ir::TensorData::FromDoubles(kFloat16, shape, x.value->constant->ToDoubles()),
                               x.value->name);
    }
    if (half == nullptr) half = Defer(*x.builder, ir::kHalvedWeightOp, x.value, kFloat16, shape, x.value->name);
    return {x.builder, half};
  }

  ir::ValueList InHalves(const ir::Node& node, ir::Builder& builder, bool goes_on) {
    ir::ValueList inputs = node.inputs;
    for (ir::Value*& input : inputs) input = IsFloat32(input) ? Half({&builder, input}).value : input;
    ir::ValueList results = builder.EmitMany(node.op, std::move(inputs), node.attributes, node.outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!IsFloat32(node.outputs[i])) continue;
      results[i]->type.shape = node.outputs[i]->type.shape;
      ir::Value* half = std::exchange(results[i], Cast({&builder, results[i]}, kFloat32).value);
      if (goes_on) halves_[results[i]] = half;
    }
    return results;
  }

  absl::flat_hash_map<const ir::Value*, ir::Value*> halves_;  // behind the float32 values that stand for them
  absl::flat_hash_map<const ir::Value*, ir::Value*> weights_;
  absl::flat_hash_map<const ir::Value*, double> magnitudes_;
};

}  // namespace

void ComputeInFloat16(ir::Model& model, const Options& options) {
  if (options.float16) Rewrite(model, Narrowing());
}

}  // namespace tsonnx::passes
