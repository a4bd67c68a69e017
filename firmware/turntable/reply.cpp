#include "reply.h"

#include <Arduino.h>

#include "checksum.h"

namespace {

const __FlashStringHelper* meaningOf(Error error) {
  switch (error) {
    case Error::NONE: break;
    case Error::LINE_TOO_LONG: return F("line too long");
    case Error::DAMAGED_LINE: return F("damaged line");
    case Error::UNKNOWN_COMMAND: return F("unknown command");
    case Error::BAD_ARGUMENTS: return F("bad arguments");
    case Error::OUT_OF_RANGE: return F("out of range");
    case Error::BUSY: return F("busy");
    case Error::UNMARKED: return F("unmarked");
    case Error::STOPPED: return F("stopped");
    case Error::SWITCH_NOT_FOUND: return F("switch not found");
  }
  return F("none");
}

}  // namespace

Reply::Reply(uint16_t tag) : tagged(tag != 0) {
  if (!tagged) return;
  print('#');
  print(tag);
  print(' ');
}

Reply::~Reply() {
  if (tagged) {
    Serial.print('*');
    for (int8_t shift = 12; shift >= 0; shift -= 4) Serial.print((sum >> shift) & 0xF, HEX);
  }
  Serial.println();
}

void Reply::whole(const __FlashStringHelper* name, int32_t value) {
  label(name);
  print(value);
}

void Reply::fixed(const __FlashStringHelper* name, Fixed value) {
  label(name);
  if (value < 0) print('-');
  print(labs(value) / FIXED_ONE);
  Fixed fraction = labs(value) % FIXED_ONE;
  if (fraction) print('.');
  for (; fraction; fraction = fraction * 10 % FIXED_ONE) print(fraction * 10 / FIXED_ONE);
}

void Reply::error(Error error) {
  print(F("error "));
  print(uint8_t(error));
  print(' ');
  print(meaningOf(error));
}

size_t Reply::write(uint8_t byte) {
  sum = checksum(&byte, 1, sum);
  return Serial.write(byte);
}

void Reply::label(const __FlashStringHelper* name) {
  print(' ');
  print(name);
  print('=');
}
