#include "passes/pipeline.h"

#include <array>
#include <cstdint>
#include <variant>

#include "passes/legalize/legalize.h"
#include "passes/legalize/spectra.h"
#include "passes/optimize/activation_fusion.h"
#include "passes/optimize/attention_fusion.h"
#include "passes/optimize/batch_norm.h"
#include "passes/optimize/broadcasts.h"
#include "passes/optimize/common_subexpressions.h"
#include "passes/optimize/concats.h"
#include "passes/optimize/constant_branches.h"
#include "passes/optimize/constant_folding.h"
#include "passes/optimize/conv_padding.h"
#include "passes/optimize/deferred_weights.h"
#include "passes/optimize/gemm.h"
#include "passes/optimize/no_ops.h"
#include "passes/optimize/norm_fusion.h"
#include "passes/optimize/reductions.h"
#include "passes/optimize/reshapes.h"
#include "passes/optimize/rotary_fusion.h"
#include "passes/optimize/slices.h"
#include "passes/optimize/transposes.h"
#include "passes/prepare/branch_chains.h"
#include "passes/prepare/dead_code.h"
#include "passes/prepare/empty_tensors.h"
#include "passes/prepare/gather_fixup.h"
#include "passes/prepare/identities.h"
#include "passes/prepare/optionals.h"
#include "passes/shrink/shrink.h"
#include "passes/workarounds/failing_constants.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

enum class When : uint8_t { kAlways, kOptimizing, kFoldingWeights, kShrinking };

struct Pass {
  using Plain = void (*)(ir::Model&);
  using Configured = void (*)(ir::Model&, const Options&);

  std::string_view name;
  When when;
  std::variant<Plain, Configured> function;
  std::optional<target::Fault> fault;  // that it works around
};

using enum When;
using enum target::Fault;

// A pass leaves behind what it has made needless, so dead code goes before each pass that counts uses.
constexpr auto kPasses = std::to_array<Pass>({
    {"gather_fixup", kAlways, FixUpGathers},
    {"optionals", kAlways, MaterializeOptionals},
    {"identities", kAlways, AbsorbIdentities},
    {"dead_code", kAlways, EliminateDeadCode},

    // First whatever lets a weight stay as it is, or shows that it has only one use.
    {"transposes", kOptimizing, MergeTransposes},
    {"gemm", kOptimizing, FuseGemm},
    {"common_subexpressions", kOptimizing, EliminateCommonSubexpressions},
    {"dead_code", kOptimizing, EliminateDeadCode},
    {"constant_folding", kOptimizing, FoldConstants},
    {"constant_branches", kOptimizing, InlineConstantBranches},
    {"spectra", kAlways, LegalizeSpectra},

    {"broadcasts", kOptimizing, RemoveExplicitBroadcasts},
    {"no_ops", kOptimizing, RemoveNoOps},
    {"reductions", kOptimizing, KeepReducedAxes},
    {"reshapes", kOptimizing, SimplifyReshapes},
    {"rotary_fusion", kOptimizing, FuseRotaryEmbeddings},
    {"attention_fusion", kOptimizing, FuseAttention},
    {"transposes", kOptimizing, MergeTransposes},
    {"slices", kOptimizing, MergeSlices},
    {"common_subexpressions", kOptimizing, EliminateCommonSubexpressions},
    {"dead_code", kOptimizing, EliminateDeadCode},

    {"concats", kOptimizing, MergeConcats},
    {"conv_padding", kOptimizing, FoldPaddingIntoConv},
    {"activation_fusion", kOptimizing, FuseActivations},
    {"norm_fusion", kOptimizing, FuseNorms},
    {"batch_norm", kFoldingWeights, FoldBatchNorm},
    {"dead_code", kOptimizing, EliminateDeadCode},
    {"constant_folding", kOptimizing, FoldConstants},
    {"empty_tensors", kAlways, SettleEmptyTensors},
    {"dead_code", kAlways, EliminateDeadCode},
    {"branch_chains", kAlways, FlattenBranchChains},
    {"wide_arithmetic", kAlways, RefuseWideArithmetic, kNarrowKernels},
    {"orderings", kAlways, KeepNonFiniteThroughOrderings, kOrderingDropsNonFinite},
    {"loop_inputs", kAlways, HideSizesOfLoopInputs, kTrustsFirstSizes},
    {"failing_constants", kAlways, DeferFailingConstants, kFoldsUntakenBranches},

    {"halves", kAlways, RoundHalves, kUnroundedHalves},
    {"max_pools", kAlways, KeepNonFiniteThroughMaxPools, kPoolingDropsNonFinite},
    {"layer_norms", kAlways, CentreLayerNorms, kOnePassVariance},
    {"tails", kAlways, ComputeExactTails, kRoughTails},
    {"recurrent_nans", kAlways, KeepNaNThroughRecurrences, kRecurrenceDropsNaN},
    {"empty_batches", kAlways, PadEmptyBatches, kEmptyRecurrenceAborts},
    {"shared_int8_weights", kAlways, ShiftSharedInt8Weights, kSharedInt8Constants},

    {"stored_codes", kFoldingWeights, MultiplyByStoredCodes},
    {"tied_weights", kFoldingWeights, StoreTiedWeightsTransposed, kToolsSkipTransposedWeights},
    {"dead_code", kShrinking, EliminateDeadCode},
    {"deferred_weights", kShrinking, DeferWeights},
    {"quantize", kShrinking, QuantizeWeights},
    {"float16", kShrinking, ComputeInFloat16},
    // From here on the nodes are those of the target opset.
    {"legalize", kAlways, Legalize},
    {"narrow_float64", kAlways, NarrowFloat64, kNarrowKernels},
    {"last_identities", kAlways, RemoveIdentities},
    {"common_subexpressions", kOptimizing, EliminateCommonSubexpressions},
    {"dead_code", kAlways, EliminateDeadCode},
    {"shared_zero_points", kAlways, CopySharedZeroPoints, kSharedInt8Constants},
    {"deferred_weights", kFoldingWeights, DeferWeights},
    {"empty_constants", kAlways, ComputeEmptyConstants, kEmptyInitializers},
    {"guessed_ranks", kAlways, IsolateGuessedRanks},
});

bool IsWanted(When when, const Options& options) {
  if (when == kShrinking) return options.float16 || options.weight_bits != 0;
  return when == kAlways || (options.optimize && (when == kOptimizing || options.fold_weights));
}

}  // namespace

void RunPipeline(ir::Model& model, const Options& options) {
  for (const auto& [name, when, function, fault] : kPasses) {
    if (!IsWanted(when, options) || (fault && !options.target.Has(*fault))) continue;
    if (const auto* plain = std::get_if<Pass::Plain>(&function)) {
      (*plain)(model);
    } else {
      std::get<Pass::Configured>(function)(model, options);
    }
    if (options.after_pass) options.after_pass(name, model);
  }
}

}  // namespace tsonnx::passes
