#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "lib/serialize/byte_plan.h"

namespace tsonnx::serialize {

// "model.onnx.state.safetensors", which holds the first value of each state input.
std::filesystem::path StatePath(const std::filesystem::path& model);

BytePlan PlanStateFile(const std::map<std::string, ir::TensorData>& tensors);
bool IsOurStateFile(const std::filesystem::path& path);

std::string SafetensorsName(ir::DType dtype);  // "F32"

}  // namespace tsonnx::serialize
