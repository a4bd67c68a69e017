// What a builder may want to change. Angles are in degrees of the plate.
#pragma once

#include <stdint.h>

// For a 28BYJ-48, uncomment this line or run `turnscan flash --motor uln2003`.
// #define MOTOR_ULN2003

#ifdef MOTOR_ULN2003
constexpr float DEFAULT_STEPS_PER_REVOLUTION = 4075.772;  // half steps, through gears of 63.684 to 1
constexpr float MAX_STEPS_PER_SECOND = 600;
constexpr float BACKLASH = 5;  // a backward move overshoots by this, so that every move ends turning forward
#else
constexpr float DEFAULT_STEPS_PER_REVOLUTION = 3200;  // 200 full steps of 16 microsteps
constexpr float MAX_STEPS_PER_SECOND = 4000;
constexpr float BACKLASH = 1;
#endif

constexpr float DEFAULT_STEP_ANGLE = 5.625;
constexpr float DEFAULT_STEP_SECONDS = 0.5;

constexpr float MAX_ACCELERATION = 360;  // per second squared: a tenth of gravity, 15 cm from the axis
constexpr float TRAVEL_SPEED = 36;       // per second, on long moves
constexpr uint16_t SETTLE_MILLISECONDS = 50;

constexpr float HOME_RUN_OUT = 5;      // angle 0 lies this far past the switch, which leaves room to brake
constexpr float HOME_RUN_UP = 15;      // the search starts this far before angle 0
constexpr float SWITCH_CLEARANCE = 2;  // a switch that closes again within this is bouncing

constexpr uint32_t BAUD_RATE = 115200;

static_assert(MAX_STEPS_PER_SECOND <= 4000, "The step interrupt cannot keep up with this rate.");
static_assert(HOME_RUN_UP > HOME_RUN_OUT + SWITCH_CLEARANCE + BACKLASH, "The search must start clear of the switch.");
