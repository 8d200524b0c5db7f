#pragma once

#include <tsonnx/verify.h>

#include "lib/driver/job.h"

// Runs a file in ONNX Runtime beside its Program. A mismatch is in the report; these throw if they cannot compare.

namespace tsonnx::verify {

// Verifies what a job has exported, or options.file in its place. Dropout that is switched on is left out on both
// sides, which would drop different elements.
Report VerifyExport(driver::Job job, const driver::Exported& exported, const VerifyOptions& options);

// Verifies options.file, which need not come from tsonnx, against a program that need not be exportable. The file
// supplies the input names and dynamic axes, and also the inputs if neither the job nor the program has any.
Report VerifyFile(driver::Job job, const VerifyOptions& options);

}  // namespace tsonnx::verify
