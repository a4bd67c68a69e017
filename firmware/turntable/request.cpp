#include "request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "checksum.h"

namespace {

constexpr uint8_t CHECKSUM_DIGITS = 4;

// Cuts the checksum off the line, and tells whether it was right.
bool removeChecksum(char* line) {
  char* star = strchr(line, '*');
  if (!star || strlen(star + 1) != CHECKSUM_DIGITS) return false;
  char* end;
  const uint32_t stated = strtoul(star + 1, &end, 16);
  *star = '\0';
  return *end == '\0' && stated == checksum(line, star - line);
}

Request parse(char* line) {
  Request request = {};
  if (line[0] == '#') {
    int32_t tag;
    if (!removeChecksum(line) || parseNumber(strsep(&line, " ") + 1, 0, 1, 0xFFFF, tag) != Error::NONE || !line) {
      request.error = Error::DAMAGED_LINE;
      return request;
    }
    request.tag = tag;
  }
  request.word = strtok(line, " ");
  if (!request.word) request.error = Error::UNKNOWN_COMMAND;
  while (const char* argument = strtok(nullptr, " ")) {
    if (request.argumentCount < MAX_ARGUMENTS) request.arguments[request.argumentCount] = argument;
    request.argumentCount++;
  }
  return request;
}

}  // namespace

bool RequestReader::take(char byte) {
  if (byte == '\n' || byte == '\r') return length > 0;
  if (length == MAX_LINE_LENGTH) {
    damage = Error::LINE_TOO_LONG;
  } else {
    if (byte < ' ' || byte > '~') damage = Error::DAMAGED_LINE;
    line[length++] = byte;
  }
  return false;
}

Request RequestReader::request() {
  Request request = {};
  request.error = damage;
  line[length] = '\0';
  length = 0;
  damage = Error::NONE;
  return request.error == Error::NONE ? parse(line) : request;
}

Error parseNumber(const char* text, uint8_t decimals, int32_t lowest, int32_t highest, int32_t& number) {
  const bool negative = *text == '-';
  if (negative) text++;
  if (!isdigit(*text)) return Error::BAD_ARGUMENTS;

  int64_t value = 0;
  for (; isdigit(*text); text++) {
    if (value <= FIXED_MAX) value = value * 10 + (*text - '0');  // past that it is out of any range already
  }
  if (*text == '.') text++;
  while (decimals--) value = value * 10 + (isdigit(*text) ? *text++ - '0' : 0);
  if (*text) return Error::BAD_ARGUMENTS;

  if (negative) value = -value;
  if (value < lowest || value > highest) return Error::OUT_OF_RANGE;
  number = value;
  return Error::NONE;
}
