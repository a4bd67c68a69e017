// The protocol's numbered errors. Programs rely on the numbers, so only add to them.
#pragma once

#include <stdint.h>

enum class Error : uint8_t {
  NONE = 0,
  LINE_TOO_LONG = 1,
  DAMAGED_LINE = 2,
  UNKNOWN_COMMAND = 3,
  BAD_ARGUMENTS = 4,
  OUT_OF_RANGE = 5,
  BUSY = 6,
  UNMARKED = 7,
  STOPPED = 8,
  SWITCH_NOT_FOUND = 9,
};
