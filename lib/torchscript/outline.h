#pragma once

#include <torch/csrc/jit/api/module.h>

#include "lib/program/program.h"

namespace tsonnx::torchscript {

program::Outline OutlineOf(const torch::jit::Module& root);

}  // namespace tsonnx::torchscript
