// One line to the computer. It is tagged and checksummed if the request was.
#pragma once

#include <Print.h>

#include "errors.h"
#include "fixed.h"

class Reply : public Print {
 public:
  explicit Reply(uint16_t tag);
  ~Reply();  // ends the line

  void whole(const __FlashStringHelper* name, int32_t value);
  void fixed(const __FlashStringHelper* name, Fixed value);
  void error(Error error);

 private:
  size_t write(uint8_t byte) override;
  void label(const __FlashStringHelper* name);

  const bool tagged;
  uint16_t sum = 0;
};
