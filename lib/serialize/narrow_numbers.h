#pragma once

#include <cstdint>
#include <span>

#include "lib/ir/dtype.h"

namespace tsonnx::serialize {

// Loops over the elements of a weight, written so that the compiler vectorises them.

void Widen(ir::DType half, std::span<const uint16_t> from, std::span<float> to);
void Halve(std::span<const float> from, std::span<uint16_t> to);  // to the nearest; all are within float16's range

// The element of the largest magnitude gets the lowest code, since that has no positive twin.
float ScaleOf(std::span<const float> block, int bits);
void Encode(std::span<const float> block, int bits,
            std::span<uint8_t> codes);  // one to a byte, offset by half their range

void PackPairs(std::span<const uint8_t> codes, std::span<uint8_t> bytes);  // of 4 bits each

}  // namespace tsonnx::serialize
