#include "lib/serialize/narrow_numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tsonnx::serialize {
namespace {

constexpr uint32_t kSignBit = 0x8000'0000;
constexpr int kDroppedBits = 13;  // of float32's fraction, in float16

}  // namespace

void Widen(ir::DType half, std::span<const uint16_t> from, std::span<float> to) {
  if (half == ir::DType::kBFloat16) {
    std::ranges::transform(from, to.begin(), [](uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
    return;
  }
  // The product moves the exponent to float32's bias, and makes a subnormal number normal.
  std::ranges::transform(from, to.begin(), [](uint32_t bits) {
    return std::bit_cast<float>((bits << 16U & kSignBit) | (bits & 0x7fffU) << kDroppedBits) * 0x1p112F;
  });
}

void Halve(std::span<const float> from, std::span<uint16_t> to) {
  constexpr int32_t kSmallestNormal = 113 << 23;
  constexpr int32_t kRebias = 112 << 23;
  std::ranges::transform(from, to.begin(), [](float number) {
    const auto bits = std::bit_cast<int32_t>(std::abs(number));
    const int32_t normal = (bits - kRebias + 0xfff + (bits >> kDroppedBits & 1)) >> kDroppedBits;
    // The last bit of a sum with 1/2 is worth as much as that of a subnormal half, so the addition does the rounding.
    const int32_t subnormal = std::bit_cast<int32_t>(std::abs(number) + 0.5F) - std::bit_cast<int32_t>(0.5F);
    const int32_t is_small = -static_cast<int32_t>(bits < kSmallestNormal);
    return static_cast<uint16_t>((std::bit_cast<uint32_t>(number) & kSignBit) >> 16U | (subnormal & is_small) |
                                 (normal & ~is_small));
  });
}

float ScaleOf(std::span<const float> block, int bits) {
  // Rotated so that the sign comes last, the bits are ordered as the magnitudes are.
  uint32_t largest = 0;
  for (const float number : block) largest = std::max(largest, std::rotl(std::bit_cast<uint32_t>(number), 1));
  return std::bit_cast<float>(std::rotr(largest, 1)) / static_cast<float>(-(1 << (bits - 1)));
}

void Encode(std::span<const float> block, int bits, std::span<uint8_t> codes) {
  const float scale = ScaleOf(block, bits);
  const float factor = std::isnormal(scale) ? 1 / scale : 0;
  const float middle = static_cast<float>(1 << (bits - 1)) + 0.5F;
  const int32_t highest = (1 << bits) - 1;
  std::ranges::transform(block, codes.begin(), [=](float number) {
    return static_cast<uint8_t>(std::min(static_cast<int32_t>((number * factor) + middle), highest));
  });
}

void PackPairs(std::span<const uint8_t> codes, std::span<uint8_t> bytes) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = (codes[2 * i] & 0xfU) | codes[(2 * i) + 1] << 4U;
}

}  // namespace tsonnx::serialize
