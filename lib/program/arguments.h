#pragma once

#include <tsonnx/export.h>

#include "lib/lowering/signature.h"

namespace tsonnx::api {

ir::DType FromScalarType(at::ScalarType type);
at::ScalarType ToScalarType(ir::DType dtype);

// What an input declares, as a parameter of this type sees it: an int given for a float is a float. Refuses, naming
// the parameter, an input that does not fit.
lowering::Argument Declare(const Input& input, const c10::TypePtr& type, const std::string& parameter);

// The type itself, or what is inside an Optional.
c10::TypePtr WithoutOptional(const c10::TypePtr& type);

// The type of a container's item, or Any.
c10::TypePtr ItemType(const c10::TypePtr& container, size_t index);

// The items of a tuple or list, or the values of a dict.
std::vector<c10::IValue> Items(const c10::IValue& container);

}  // namespace tsonnx::api
