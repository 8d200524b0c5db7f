#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace tsonnx::program {

// A floating-point value agrees within absolute + relative * |expected|. Any other must be equal.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  at::Tensor by_element;  // if defined, it is added to `absolute`
};

struct Difference {
  double max_error = 0;
  int64_t count = 0;  // of the elements that do not agree
  std::string fault;  // "is off by up to 0.5, ..."; empty if the two agree
};

// As the file holds it: dequantized, and with a last axis of 2 if complex.
at::Tensor AsStored(const at::Tensor& tensor);

std::string TypeOf(const at::Tensor& tensor);  // "float32[2,3]"
bool HaveOneType(const at::Tensor& a, const at::Tensor& b);

// Both are as stored.
Difference Compare(const at::Tensor& expected, const at::Tensor& actual, const Tolerance& tolerance);

}  // namespace tsonnx::program
