// What is wired where. ../wiring.svg draws it.
#pragma once

#include <Arduino.h>

// A STEP/DIR driver, on the pins of a CNC shield's X socket.
constexpr uint8_t STEP_PIN = 2;
constexpr uint8_t DIR_PIN = 5;     // low turns forward
constexpr uint8_t ENABLE_PIN = 8;  // low enables

// IN1 to IN4 of a ULN2003.
constexpr uint8_t COIL_PINS[] = {A0, A1, A2, A3};

// Closes to ground once a revolution.
constexpr uint8_t HOME_SWITCH_PIN = 9;
