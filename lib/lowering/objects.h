#pragma once

#include <any>
#include <map>
#include <string>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// A module, or an instance of a script class. Each attribute has a cell of its own.
struct Object {
  std::string type;
  std::string path;  // from the root module, if it is reachable from there
  std::map<std::string, CellId> slots;
  bool inherited = false;  // it existed before the call, and its slots appear as the walk asks for them
  std::any host;           // the front end's own record of it
};

}  // namespace tsonnx::lowering
