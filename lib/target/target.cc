#include "lib/target/target.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "lib/ir/nearest.h"
#include "lib/ir/refusal.h"

namespace tsonnx::target {
namespace {

using enum Fault;

constexpr uint64_t SetOf(std::initializer_list<Fault> faults) {
  uint64_t bits = 0;
  for (const Fault fault : faults) bits |= uint64_t{1} << static_cast<unsigned>(fault);
  return bits;
}

constexpr uint64_t kOfOnnxRuntime =
    SetOf({kOnePassVariance, kRoughTails, kPoolingDropsNonFinite, kRecurrenceDropsNaN, kErfDropsNaN, kUnroundedHalves,
           kInexactInt64, kInexactSpectra, kDriftingSums, kWrongFusions, kEmptyOperands, kEmptyRecurrenceAborts,
           kFoldsUntakenBranches, kSharedInt8Constants, kToolsMisreadNewForms, kToolsMakeGeluExact,
           kToolsSkipTransposedWeights});

constexpr uint64_t kOfTheSpecification = SetOf({kHalfScoresOverflow, kSoftplusOverflows, kIgnoresSequenceLengths});

constexpr uint64_t kOfOpenVino = SetOf(
    {kPoolingDropsNonFinite, kRecurrenceDropsNaN, kOrderingDropsNonFinite, kHalfScoresOverflow, kInexactRemainder,
     kNarrowKernels,         kUnstableSort,       kIgnoresSequenceLengths, kIgnoresDftAxis,     kRangeRunsBackwards,
     kIndexesUnchecked,      kEmptyOperands,      kEmptyInitializers,      kNoWrapping,         kNoVolumeSampling,
     kNoPartialGather,       kUnroundedHalves,    kTrustsFirstSizes,       kSkipsEmptyFusions,  kNoRunTimeRanks});

constexpr std::string_view kLackedByOpenVino =
#include "lib/target/openvino_operators.inc"
    // It converts these only in patterns that its optimiser removes, and has no Attention for empty inputs.
    "Attention Optional RotaryEmbedding SequenceAt SequenceErase SequenceLength";

bool WrapsAround(std::string_view op) {
  constexpr std::array kOperators = {"Abs", "Add", "CumSum", "Div", "MatMul", "Mod", "Mul", "Neg", "Pow", "Sub"};
  return std::ranges::count(kOperators, op) > 0;
}

}  // namespace

Target::Target() : name_("onnxruntime"), faults_(kOfOnnxRuntime) {}

Target Target::Named(std::string_view name, std::span<const std::string> without) {
  ir::RequireOneOf("target", name, std::array<std::string, 3>{"onnxruntime", "standard", "openvino"});
  Target target;
  target.name_ = name;
  target.has_block_products_ = name == "onnxruntime";
  if (name == "standard") {
    target.faults_ = kOfTheSpecification;
    target.kernels_ = Kernels::kAll;
  } else if (name == "openvino") {
    target.faults_ = kOfOpenVino;
    target.kernels_ = Kernels::kSaturatingSmallIntegers;
    for (const std::string_view op : absl::StrSplit(kLackedByOpenVino, ' ')) target.lacking_.emplace(op);
    target.lacking_.erase("SequenceInsert");  // it follows a list that only grows, and is then joined
  }
  if (without.empty()) return target;
  std::vector<std::string> operators = AllOperators();
  operators.emplace_back("MatMulNBits");
  for (const std::string& op : without) {
    ir::RequireOneOf("ONNX operator", op, operators);
    target.lacking_.emplace(op == "MatMulNBits" ? kBlockProductOp : op);
  }
  absl::StrAppend(&target.name_, " without ", absl::StrJoin(without, ", "));
  return target;
}

std::optional<Support> Target::SupportAt(std::string_view op, int opset) const {
  const Support* support = target::SupportAt(op, opset);
  if (support == nullptr) return std::nullopt;
  if (kernels_ == Kernels::kOnnxRuntime) return *support;
  using enum ir::DType;
  constexpr DTypeSet kWide =
      DTypeSet() | kInt32 | kInt64 | kUInt32 | kUInt64 | kFloat16 | kBFloat16 | kFloat32 | kFloat64;
  const bool saturates = kernels_ == Kernels::kSaturatingSmallIntegers && WrapsAround(op);
  return Support{.valid = support->valid, .runs = saturates ? support->valid & kWide : support->valid};
}

void Target::Refuse(std::string_view what, std::string hint) const {
  ir::RefuseWithHint(absl::StrCat("the target '", name_, "' ", what),
                     hint.empty() ? "compute it outside the model, or choose another target" : std::move(hint));
}

Target Target::AlsoForOnnxRuntime() const {
  Target both = *this;
  both.faults_ |= kOfOnnxRuntime;
  both.kernels_ = Kernels::kOnnxRuntime;
  if (!has_block_products_) both.lacking_.clear();  // a workaround may need any operator
  both.faults_ &= ~SetOf({kNarrowKernels, kNoRunTimeRanks});
  return both;
}

}  // namespace tsonnx::target
