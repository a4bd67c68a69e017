#include "motor.h"

#include "config.h"
#include "pins.h"

#ifdef MOTOR_ULN2003

namespace {

constexpr uint8_t HALF_STEPS[] = {0b0001, 0b0011, 0b0010, 0b0110, 0b0100, 0b1100, 0b1000, 0b1001};

uint8_t phase;

void energise() {
  for (uint8_t coil = 0; coil < sizeof COIL_PINS; coil++) {
    digitalWrite(COIL_PINS[coil], bitRead(HALF_STEPS[phase % sizeof HALF_STEPS], coil));
  }
}

}  // namespace

void motor::begin() {
  for (uint8_t pin : COIL_PINS) pinMode(pin, OUTPUT);
  energise();
}

void motor::step(int8_t direction) {
  phase += direction;
  energise();
}

#else

constexpr uint8_t PULSE_MICROSECONDS = 3;  // the DRV8825, slowest of the drivers, needs 1.9

void motor::begin() {
  pinMode(STEP_PIN, OUTPUT);
  pinMode(DIR_PIN, OUTPUT);
  pinMode(ENABLE_PIN, OUTPUT);
  digitalWrite(ENABLE_PIN, LOW);
}

void motor::step(int8_t direction) {
  digitalWrite(DIR_PIN, direction < 0);
  delayMicroseconds(PULSE_MICROSECONDS);
  digitalWrite(STEP_PIN, HIGH);
  delayMicroseconds(PULSE_MICROSECONDS);
  digitalWrite(STEP_PIN, LOW);
}

#endif
