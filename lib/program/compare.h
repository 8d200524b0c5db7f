#pragma once

#include <tsonnx/verify.h>

#include <string>
#include <vector>

#include "lib/program/samples.h"

namespace tsonnx::program {

struct Difference {
  std::string output;
  double max_error = 0;
  std::string fault;  // "is off by up to 0.5"; empty if the two agree
};

// As the file holds it: dequantized, and with a last axis of 2 if complex.
at::Tensor AsStored(const at::Tensor& tensor);

Difference Compare(const std::string& name, const at::Tensor& expected, const at::Tensor& actual,
                   const VerifyOptions& tolerances);

// PyTorch's nested result against the file's flat outputs.
std::vector<Difference> CompareOutputs(const c10::IValue& expected, std::vector<NamedValue> actual,
                                       const VerifyOptions& tolerances);

}  // namespace tsonnx::program
