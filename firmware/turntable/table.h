// The plate: its angle in degrees, and the moves that it makes.
#pragma once

#include "errors.h"
#include "fixed.h"

namespace table {

constexpr Fixed MIN_STEPS_PER_REVOLUTION = 48 * FIXED_ONE;

void begin();
bool update();  // true once for each move, when the plate has come to rest

// Each starts a move, and needs the plate at rest.
Error goTo(int64_t angle);
Error step(int32_t count);
void home();
void calibrate(uint8_t revolutions, int32_t switchName);

void stop();
void setStepsPerRevolution(Fixed steps);
void setHomeSwitch(int32_t name);

Fixed angle();
bool moving();
bool homed();   // angle 0 was set by the switch
Error fault();  // why the last move fell short, if it did

}  // namespace table
