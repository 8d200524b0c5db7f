#pragma once

#include <tsonnx/verify.h>

#include "lib/api/job.h"

namespace tsonnx::verify {

// Verifies options.file, which need not come from tsonnx, against a program that need not be exportable. The file
// supplies the input names and dynamic axes, and also the inputs if the job has none.
Report VerifyFile(api::Job job, const VerifyOptions& options);

}  // namespace tsonnx::verify
