// The turnscan turntable, for the Arduino Uno. docs/turntable.md has the wiring and the protocol.

#include <avr/sleep.h>
#include <avr/wdt.h>

#include "commands.h"
#include "config.h"
#include "request.h"
#include "settings.h"
#include "table.h"

RequestReader reader;

void setup() {
  MCUSR = 0;
  wdt_disable();  // a bootloader hands over by its watchdog, which may be left running
  Serial.begin(BAUD_RATE);
  settings.load();
  table::begin();
  commands::greet();
}

void loop() {
  if (table::update()) commands::announceRest();

  if (!Serial.available()) {
    sleep_mode();  // until a byte, a step or the next millisecond
  } else if (reader.take(Serial.read())) {
    commands::answer(reader.request());
  }
}
