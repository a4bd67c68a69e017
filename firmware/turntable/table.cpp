#include "table.h"

#include <Arduino.h>

#include "config.h"
#include "settings.h"
#include "stepper.h"

namespace table {
namespace {

constexpr Fixed REVOLUTION = 360 * FIXED_ONE;
constexpr uint8_t HOMING_PATIENCE = 2;       // revolutions
constexpr uint8_t CALIBRATING_PATIENCE = 8;  // revolutions, by a figure that may be far too low

void (*nextStage)();  // runs when the motor stops; null at rest
uint32_t stillSince;
Error lastFault;
bool isHomed;

// Kept as an angle, not in motor steps, so that rounding never adds up.
Fixed target;

uint8_t revolutionsToCount;
int32_t nameForSwitch;

int32_t stepsAt(int64_t angle) {
  return divideRounded(angle * settings.stepsPerRevolution, int64_t(REVOLUTION) * FIXED_ONE);
}

int32_t atLeastOneStep(float degrees) {
  const int32_t steps = stepsAt(toFixed(degrees));
  return max(steps, 1);
}

// One step angle takes the step time: half of it speeding up, half slowing down.
stepper::Ramp ramp() {
  const float stepsPerDegree = toFloat(settings.stepsPerRevolution) / 360;
  const float seconds = toFloat(settings.stepSeconds);
  const float peakSpeed = 2 * toFloat(settings.stepAngle) / seconds;
  const float acceleration = min(2 * peakSpeed / seconds, MAX_ACCELERATION);
  return {acceleration * stepsPerDegree, max(peakSpeed, TRAVEL_SPEED) * stepsPerDegree};
}

void runTo(int64_t angle, void (*then)()) {
  stepper::runTo(stepsAt(angle), ramp());
  nextStage = then;
}

void runPastSwitch(uint8_t closings, uint8_t patience, void (*then)()) {
  const int32_t steps = patience * stepsAt(REVOLUTION);
  stepper::runPastSwitch({closings, steps, atLeastOneStep(SWITCH_CLEARANCE), atLeastOneStep(HOME_RUN_OUT)}, ramp());
  nextStage = then;
}

void waitOutWobble() {
  if (millis() - stillSince >= SETTLE_MILLISECONDS) nextStage = nullptr;
}

void settle() {
  stillSince = millis();
  nextStage = waitOutWobble;
}

void settleHere() {
  target = angle();
  settle();
}

void approachTarget() { runTo(target, settle); }

void giveUpOnSwitch() {
  lastFault = Error::SWITCH_NOT_FOUND;
  isHomed = false;
  settleHere();
}

void finishHoming() {
  if (!stepper::findings().complete) return giveUpOnSwitch();
  stepper::setPosition(0);
  isHomed = true;
  settleHere();
}

void searchForHome() { runPastSwitch(1, HOMING_PATIENCE, finishHoming); }

// A table that does not know its angle was most likely left near home.
void runUpToHome() {
  const Fixed likelyHome = isHomed ? divideRounded(angle(), REVOLUTION) * REVOLUTION : angle();
  runTo(likelyHome - toFixed(HOME_RUN_UP), searchForHome);
}

void finishCounting() {
  const stepper::Findings found = stepper::findings();
  const int64_t steps = divideRounded(int64_t(found.span) * FIXED_ONE, revolutionsToCount);
  if (!found.complete || steps < MIN_STEPS_PER_REVOLUTION || steps > FIXED_MAX) return giveUpOnSwitch();
  const int32_t pastSwitch = atLeastOneStep(HOME_RUN_OUT);
  setStepsPerRevolution(steps);
  setHomeSwitch(nameForSwitch);
  stepper::setPosition(pastSwitch - atLeastOneStep(HOME_RUN_OUT));
  isHomed = true;
  runUpToHome();
}

}  // namespace

void begin() { stepper::begin(); }

bool update() {
  if (!moving() || stepper::running()) return false;
  nextStage();
  return !moving();
}

Error goTo(int64_t angle) {
  if (angle < -FIXED_MAX || angle > FIXED_MAX) return Error::OUT_OF_RANGE;
  lastFault = Error::NONE;
  target = angle;
  if (stepsAt(target) < stepper::position()) {
    runTo(angle - toFixed(BACKLASH), approachTarget);
  } else {
    approachTarget();
  }
  return Error::NONE;
}

Error step(int32_t count) { return goTo(target + int64_t(count) * settings.stepAngle); }

void home() {
  lastFault = Error::NONE;
  if (settings.homeSwitch) {
    runUpToHome();
  } else {
    goTo(0);
  }
}

void calibrate(uint8_t revolutions, int32_t switchName) {
  lastFault = Error::NONE;
  revolutionsToCount = revolutions;
  nameForSwitch = switchName;
  runPastSwitch(revolutions + 1, CALIBRATING_PATIENCE, finishCounting);
}

void stop() {
  if (!moving() || nextStage == waitOutWobble) return;
  lastFault = Error::STOPPED;
  stepper::brake();
  nextStage = settleHere;
}

void setStepsPerRevolution(Fixed steps) {
  if (steps == settings.stepsPerRevolution) return;
  settings.stepsPerRevolution = steps;
  settings.save();
  stepper::setPosition(0);  // steps counted at the old figure no longer give an angle
  target = 0;
  isHomed = false;
}

void setHomeSwitch(int32_t name) {
  settings.homeSwitch = name;
  settings.save();
  isHomed = false;
}

Fixed angle() {
  return divideRounded(int64_t(stepper::position()) * REVOLUTION * FIXED_ONE, settings.stepsPerRevolution);
}

bool moving() { return nextStage != nullptr; }

bool homed() { return isHomed; }

Error fault() { return lastFault; }

}  // namespace table
