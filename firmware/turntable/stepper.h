// Ramped runs of the motor, timed by an interrupt. Everything here is in motor steps and seconds.
#pragma once

#include <stdint.h>

namespace stepper {

struct Ramp {
  float acceleration;
  float topSpeed;
};

struct Search {
  uint8_t closings;   // of the home switch, to pass
  int32_t patience;   // how far to look for each
  int32_t clearance;  // how far the switch must stay open for a closing to count
  int32_t runOut;     // how far past the last closing to come to rest
};

struct Findings {
  bool complete;
  int32_t span;  // from the first closing to the last
};

void begin();

// These three need the motor at rest.
void runTo(int32_t target, Ramp ramp);
void runPastSwitch(Search search, Ramp ramp);
Findings findings();

void brake();
bool running();
int32_t position();
void setPosition(int32_t position);

}  // namespace stepper
