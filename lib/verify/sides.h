#pragma once

#include <tsonnx/model.h>

#include <filesystem>
#include <memory>
#include <vector>

#include "lib/api/job.h"
#include "lib/verify/session.h"

// The two sides of a comparison. Where an export of TorchScript has dropout switched on, both leave it out.

namespace tsonnx::verify {

// Runs the job's eager code, or else its graph in libtorch: in its mode, and leaving its module as it was.
c10::IValue RunInTorch(const api::Job& job, std::vector<c10::IValue> arguments);

// The module's tensors by name, for a file that takes its weights as inputs.
Feeds WeightsOf(const api::Job& job);

std::unique_ptr<Session> OpenInRuntime(const Model& model, const std::filesystem::path& library);

}  // namespace tsonnx::verify
