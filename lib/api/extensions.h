#pragma once

#include <tsonnx/custom.h>

#include <map>
#include <string>

#include "lib/lowering/registry.h"

// Runs users' symbolics and passes (tsonnx/custom.h) on the internal graph.

namespace tsonnx::api {

// `symbolics` must outlive the registry.
void RegisterCustomSymbolics(lowering::Registry& registry, const std::map<std::string, custom::Symbolic>& symbolics);

}  // namespace tsonnx::api
