#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::api {

// As custom::Graph::Find takes it.
struct Pattern {
  using Bindings = std::map<std::string, ir::Value*>;

  static Pattern Parse(std::string_view text);

  // Every way to match that agrees with what is bound so far.
  std::vector<Bindings> Matches(ir::Value* value, Bindings bound) const;

  std::string name;  // "_" binds nothing
  std::string op;    // empty for any value
  std::vector<Pattern> inputs;
};

}  // namespace tsonnx::api
