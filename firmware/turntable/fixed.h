// Numbers with four decimals, held as integers so that sums of angles are exact.
#pragma once

#include <stdint.h>

using Fixed = int32_t;

constexpr uint8_t FIXED_DECIMALS = 4;
constexpr Fixed FIXED_ONE = 10000;
constexpr Fixed FIXED_MAX = 200000 * FIXED_ONE;

constexpr Fixed toFixed(float value) { return value * FIXED_ONE + 0.5; }

constexpr float toFloat(Fixed value) { return float(value) / FIXED_ONE; }

// The divisor is positive.
inline int64_t divideRounded(int64_t dividend, int64_t divisor) {
  return (dividend + (dividend < 0 ? -divisor : divisor) / 2) / divisor;
}
