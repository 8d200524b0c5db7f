#pragma once

#include "lib/serialize/skeleton.h"

namespace tsonnx::serialize {

// Runs ONNX's shape and type inference in strict mode, and throws what that throws. Uses up the skeleton.
//
// ONNX copies the types of all earlier values for each subgraph that it enters, which takes quadratic time. So a long
// graph goes to it in pieces, each of which declares only the values that it reads.
void InferStrictly(Skeleton& skeleton);

}  // namespace tsonnx::serialize
