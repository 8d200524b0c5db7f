#pragma once

#include <cstdint>

namespace tsonnx::target {

// What a runtime gets wrong, or the specification leaves open. docs/targets.md says what each costs.
enum class Fault : uint8_t {
  // Wrong numbers.
  kOnePassVariance,        // in LayerNormalization
  kRoughTails,             // of Sigmoid and Tanh
  kPoolingDropsNonFinite,  // MaxPool passes over a NaN, and starts from a finite number
  kRecurrenceDropsNaN,
  kErfDropsNaN,
  kOrderingDropsNonFinite,  // Relu, Clip, Max, Greater, ReduceMax and their kin
  kUnroundedHalves,         // between float16 operators
  kHalfScoresOverflow,      // of attention
  kSoftplusOverflows,
  kInexactInt64,      // comparisons and reductions
  kInexactRemainder,  // of integers
  kInexactSpectra,    // in float32, unless the length is a power of two
  kDriftingSums,      // of many float32 values
  kNarrowKernels,     // int64 and float64 are computed in 32 bits
  kUnstableSort,
  kIgnoresSequenceLengths,  // of recurrent layers, past which the results are not zeros
  kIgnoresDftAxis,
  kRangeRunsBackwards,  // where it should be empty
  kIndexesUnchecked,    // Gather gives zeros out of range
  kTrustsFirstSizes,    // it compiles for the sizes of a loop's first trip, and takes no dynamic one for 1
  kSkipsEmptyFusions,   // a product with an empty operand is not run, and nor is what it is fused with
  kWrongFusions,
  // Failures.
  kEmptyOperands,  // of products, pools, norms, sorts and attention
  kEmptyRecurrenceAborts,
  kEmptyInitializers,  // are read as numbers
  kFoldsUntakenBranches,
  kSharedInt8Constants,
  kNoWrapping,        // in Pad
  kNoVolumeSampling,  // in GridSample
  kNoPartialGather,   // GatherElements needs indices as large as the data
  kNoRunTimeRanks,
  // In the tools that come with the runtime.
  kToolsMisreadNewForms,  // Shape with a range, and reductions with axes as an input
  kToolsMakeGeluExact,    // after a bias
  kToolsSkipTransposedWeights,
};

}  // namespace tsonnx::target
