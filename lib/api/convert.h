#pragma once

#include <tsonnx/export.h>

#include <filesystem>
#include <memory>

#include "lib/api/access.h"
#include "lib/driver/job.h"

// Between the public types and the driver's. These throw where the public API gives a status.

struct tsonnx::Model::Impl {
  driver::Job job;
  driver::Exported exported;
  bool source_lines = false;
  std::filesystem::path archive;  // that it was loaded from
};

namespace tsonnx::api {

driver::Job ToJob(std::shared_ptr<const program::Program> program, const ExportOptions& options);

Model ExportProgram(std::shared_ptr<const program::Program> program, const ExportOptions& options,
                    const std::filesystem::path& archive = {});
Model ExportJob(driver::Job job, const ExportOptions& options, const std::filesystem::path& archive = {});

// Picks the front end for an archive.
std::shared_ptr<const program::Program> OpenArchive(const std::filesystem::path& path, const ExportOptions& options);

// An archive's weights are read as they are used. So this comes after any use, and before its result counts.
void RequireIntactWeights(const program::Program& program);

// For the interfaces in which the opset may be left out. Only ONNX Runtime has weights in blocks at the usual one.
int DefaultOpset(const ExportOptions& options);

}  // namespace tsonnx::api
