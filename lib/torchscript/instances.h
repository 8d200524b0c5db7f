#pragma once

#include <map>

#include "lib/torchscript/attributes.h"

namespace tsonnx::torchscript {

// To the caller of a file, an instance of a script class is a dict of its fields. This converts for one call.
class Instances {
 public:
  Instances(lowering::Context& context, Attributes& attributes) : context_(context), attributes_(attributes) {}

  // The value with an instance for each dict, wherever the type asks for one.
  lowering::Value FromDicts(const lowering::Value& value, const c10::TypePtr& type);
  // The reverse. What came from an argument goes back into it, so that a write to it shows.
  lowering::Value ToDicts(const lowering::Value& value, const c10::TypePtr& type);

 private:
  using Conversion = lowering::Value (Instances::*)(const lowering::Value&, const c10::TypePtr&);

  lowering::Value EachItem(Conversion convert, lowering::Value contents, const c10::TypePtr& type);
  lowering::Value NewInstance(const lowering::Dict& fields, const c10::ClassTypePtr& type);
  lowering::Value FieldsOf(const lowering::Value& instance, const c10::ClassType& type);

  lowering::Context& context_;
  Attributes& attributes_;
  std::map<lowering::CellId, lowering::Value> arguments_;  // by the cell of what stands for each
};

}  // namespace tsonnx::torchscript
