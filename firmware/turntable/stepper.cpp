#include "stepper.h"

#include <util/atomic.h>

#include "config.h"
#include "motor.h"
#include "pins.h"

namespace stepper {
namespace {

constexpr float TICKS_PER_SECOND = F_CPU / 64;

// The interrupt owns all of these while the motor runs. Other code reaches them in atomic blocks.
int32_t here;
int32_t remaining;
int8_t direction;

int32_t level;  // the steps that it took to reach the present speed, and that it takes to lose it
int32_t topLevel;
float firstTicks;
float fewestTicks;
uint32_t ticksToStep;

Search search;
Findings found;
int32_t openFor;
int32_t firstClosing;
bool closedBefore;

// From rest, step n comes at a time proportional to the root of n.
uint32_t ticksAtLevel() {
  if (level == topLevel) return fewestTicks;
  return firstTicks / (sqrt(level + 1) + sqrt(level));
}

// The timer has 16 bits, so a long wait is served in parts, none of them short.
void setAlarm() {
  const uint16_t ticks = ticksToStep > 0xFFFF ? 0x8000 : ticksToStep;
  ticksToStep -= ticks;
  OCR1A = ticks - 1;
}

void countClosing() {
  if (!closedBefore) firstClosing = here;
  closedBefore = true;
  search.closings--;
  found = {search.closings == 0, here - firstClosing};
  remaining = found.complete ? search.runOut : search.patience;
}

void watchSwitch() {
  if (digitalRead(HOME_SWITCH_PIN) == HIGH) {
    openFor++;
    return;
  }
  if (openFor >= search.clearance) countClosing();
  openFor = 0;
}

void step() {
  if (search.closings) watchSwitch();
  motor::step(direction);
  here += direction;
  if (--remaining == 0) {
    TCCR1B = 0;
    return;
  }
  level = min(min(level + 1, topLevel), remaining - 1);
  ticksToStep = ticksAtLevel();
}

void start(int32_t steps, Ramp ramp) {
  if (steps == 0) return;
  const float topSpeed = min(ramp.topSpeed, MAX_STEPS_PER_SECOND);
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    direction = steps < 0 ? -1 : 1;
    remaining = labs(steps);
    level = 0;
    topLevel = min(sq(topSpeed) / (2 * ramp.acceleration) + 0.5, float(remaining));
    firstTicks = TICKS_PER_SECOND * sqrt(2 / ramp.acceleration);
    fewestTicks = ceil(TICKS_PER_SECOND / topSpeed);
    ticksToStep = ticksAtLevel();
    setAlarm();
    TCNT1 = 0;
    TCCR1B = bit(WGM12) | bit(CS11) | bit(CS10);  // count to OCR1A, at a 64th of the clock
  }
}

}  // namespace

ISR(TIMER1_COMPA_vect) {
  if (ticksToStep == 0) step();
  if (remaining) setAlarm();
}

void begin() {
  motor::begin();
  pinMode(HOME_SWITCH_PIN, INPUT_PULLUP);
  TCCR1B = 0;
  TCCR1A = 0;
  TIMSK1 = bit(OCIE1A);
}

void runTo(int32_t target, Ramp ramp) {
  search = {};
  start(target - position(), ramp);
}

void runPastSwitch(Search wanted, Ramp ramp) {
  search = wanted;
  found = {};
  openFor = 0;
  closedBefore = false;
  const float speedThatStopsInTime = sqrt(2 * ramp.acceleration * search.runOut);
  start(search.patience, {ramp.acceleration, min(ramp.topSpeed, speedThatStopsInTime)});
}

Findings findings() { return found; }

void brake() {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    search = {};
    remaining = min(remaining, level + 1);
  }
}

bool running() {
  int32_t steps;
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { steps = remaining; }
  return steps != 0;
}

int32_t position() {
  int32_t steps;
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { steps = here; }
  return steps;
}

void setPosition(int32_t position) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { here = position; }
}

}  // namespace stepper
