#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/api/job.h"
#include "lib/verify/session.h"
#include "lib/verify/values_at.h"

namespace tsonnx::verify {

// How the values of a sample come about. Without an example, floats are normal and integers are 0 or 1.
enum class Filling : uint8_t {
  kExample,       // the example itself
  kResampled,     // floats drawn from the example's, and its integers repeated
  kSmallIndices,  // the same, with integers that are in range for every dynamic axis
};

// One set of inputs, as each side takes it.
struct Sample {
  std::vector<c10::IValue> arguments;  // for every parameter, defaults included
  Feeds feeds;
};

// Sizes to start from, the likeliest first. There are several only if some dynamic axis has no example size.
std::vector<Sizes> StartingSizes(const api::Job& job);

// Each axis changed alone, and all of them together.
std::vector<Sizes> OtherSizes(const Sizes& start);

std::string ToString(const Sizes& sizes);

// The same arguments give the same sample. Its tensors are its own, so a model may write to them.
Sample MakeSample(const api::Job& job, const Sizes& sizes, Filling filling);

}  // namespace tsonnx::verify
