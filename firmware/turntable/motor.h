// One step of whichever motor is fitted.
#pragma once

#include <stdint.h>

namespace motor {

void begin();  // from here on the motor holds its position
void step(int8_t direction);

}  // namespace motor
