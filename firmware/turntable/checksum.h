// CRC-16/XMODEM, which guards lines and stored settings.
#pragma once

#include <util/crc16.h>

inline uint16_t checksum(const void* data, uint8_t size, uint16_t sum = 0) {
  for (uint8_t i = 0; i < size; i++) sum = _crc_xmodem_update(sum, static_cast<const uint8_t*>(data)[i]);
  return sum;
}
