#pragma once

#include <string>
#include <vector>

#include "lib/lowering/context.h"

namespace tsonnx::lowering {

// The caller of a file sees its outputs alone, where PyTorch's also sees what the model did to its arguments.
class ArgumentWrites {
 public:
  explicit ArgumentWrites(Context& context) : context_(context) {}

  // Remembers what a tensor, list or dict holds, also one that may be None. Items are watched by calls of their own.
  void Watch(const Value& argument, const std::string& name);

  // The arguments that have changed, by name, unless the result shows all of that.
  std::vector<std::pair<std::string, Ref>> Unseen(const Value& result);

 private:
  struct Watched {
    std::string name;
    Ref reference;
    Value object;   // what its own cell held
    CellId memory;  // of its elements
    Value elements;
  };

  Context& context_;
  std::vector<Watched> watched_;
};

}  // namespace tsonnx::lowering
