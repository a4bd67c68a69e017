// Turns bytes into requests: "WORD NUMBER..." from a person, or "#TAG WORD NUMBER...*CHECKSUM" from a program.
#pragma once

#include "errors.h"
#include "fixed.h"

constexpr uint8_t MAX_LINE_LENGTH = 48;
constexpr uint8_t MAX_ARGUMENTS = 2;

struct Request {
  Error error;
  uint16_t tag;  // 0 for none
  const char* word;
  uint8_t argumentCount;
  const char* arguments[MAX_ARGUMENTS];
};

class RequestReader {
 public:
  bool take(char byte);  // true at the end of a line that is not empty
  Request request();     // of that line; its texts last until the next byte is taken

 private:
  char line[MAX_LINE_LENGTH + 1];
  uint8_t length;
  Error damage;
};

// Reads a decimal, scaled by ten to the power of `decimals`. Further decimals, and any exponent, are refused.
Error parseNumber(const char* text, uint8_t decimals, int32_t lowest, int32_t highest, int32_t& number);
