#include "commands.h"

#include <Arduino.h>

#include "reply.h"
#include "settings.h"
#include "table.h"

namespace commands {
namespace {

constexpr uint8_t PROTOCOL_VERSION = 1;
constexpr int32_t MAX_NAME = 999999999;

int32_t mark;  // left by a program, and wiped by a reset: so a reset shows even if the greeting is lost
uint16_t moveTag;
uint16_t lastTag;
Error lastResult;

void reportIdentity(Reply& reply) {
  reply.print(F(" turnscan-turntable"));
  reply.whole(F("version"), PROTOCOL_VERSION);
}

void reportStatus(Reply& reply) {
  reply.fixed(F("angle"), table::angle());
  reply.whole(F("moving"), table::moving());
  reply.whole(F("homed"), table::homed());
  reply.whole(F("fault"), uint8_t(table::fault()));
  reply.whole(F("mark"), mark);
}

void reportSettings(Reply& reply) {
  reply.fixed(F("step"), settings.stepAngle);
  reply.fixed(F("time"), settings.stepSeconds);
  reply.fixed(F("revolution"), settings.stepsPerRevolution);
  reply.whole(F("switch"), settings.homeSwitch);
}

Error nothing(const int32_t*) { return Error::NONE; }

Error goTo(const int32_t* values) { return table::goTo(values[0]); }

Error step(const int32_t* values) { return table::step(values[0]); }

Error home(const int32_t*) {
  table::home();
  return Error::NONE;
}

Error calibrate(const int32_t* values) {
  table::calibrate(values[0], mark ? mark : 1);
  return Error::NONE;
}

Error stop(const int32_t*) {
  table::stop();
  return Error::NONE;
}

Error setMark(const int32_t* values) {
  mark = values[0];
  return Error::NONE;
}

Error setPace(const int32_t* values) {
  settings.stepAngle = values[0];
  settings.stepSeconds = values[1];
  settings.save();
  return Error::NONE;
}

Error setRevolution(const int32_t* values) {
  table::setStepsPerRevolution(values[0]);
  return Error::NONE;
}

Error setSwitch(const int32_t* values) {
  table::setHomeSwitch(values[0]);
  return Error::NONE;
}

struct Parameter {
  uint8_t decimals;
  int32_t lowest;
  int32_t highest;
  bool optional;  // and then 1
};

constexpr Parameter ANGLE = {FIXED_DECIMALS, -FIXED_MAX, FIXED_MAX, false};
constexpr Parameter COUNT = {0, -10000, 10000, true};
constexpr Parameter REVOLUTIONS = {0, 1, 20, true};
constexpr Parameter STEP_ANGLE = {FIXED_DECIMALS, toFixed(0.01), toFixed(360), false};
constexpr Parameter SECONDS = {FIXED_DECIMALS, toFixed(0.01), toFixed(60), false};
constexpr Parameter MOTOR_STEPS = {FIXED_DECIMALS, table::MIN_STEPS_PER_REVOLUTION, FIXED_MAX, false};
constexpr Parameter NAME = {0, 0, MAX_NAME, false};

enum Kind : uint8_t { ANY_TIME, AT_REST, MOVE };

struct Command {
  const char* word;
  Kind kind;
  const Parameter* parameters[MAX_ARGUMENTS];
  Error (*run)(const int32_t* values);
  void (*report)(Reply&);
};

const Command COMMANDS[] = {
    {"ID", ANY_TIME, {}, nothing, reportIdentity},
    {"?", ANY_TIME, {}, nothing, reportIdentity},  // GRBL answers this too, so one question tells the two apart
    {"STATUS", ANY_TIME, {}, nothing, reportStatus},
    {"SETTINGS", ANY_TIME, {}, nothing, reportSettings},
    {"STOP", ANY_TIME, {}, stop, reportStatus},
    {"MARK", ANY_TIME, {&NAME}, setMark, reportStatus},
    {"STEP", MOVE, {&COUNT}, step, reportStatus},
    {"GOTO", MOVE, {&ANGLE}, goTo, reportStatus},
    {"HOME", MOVE, {}, home, reportStatus},
    {"CALIBRATE", MOVE, {&REVOLUTIONS}, calibrate, reportStatus},
    {"PACE", AT_REST, {&STEP_ANGLE, &SECONDS}, setPace, reportSettings},
    {"REVOLUTION", AT_REST, {&MOTOR_STEPS}, setRevolution, reportSettings},
    {"SWITCH", AT_REST, {&NAME}, setSwitch, reportSettings},
};

const Command* find(const char* word) {
  for (const Command& command : COMMANDS) {
    if (strcasecmp(word, command.word) == 0) return &command;
  }
  return nullptr;
}

Error readArgument(const Parameter* parameter, const char* text, int32_t& value) {
  if (!parameter) return text ? Error::BAD_ARGUMENTS : Error::NONE;
  if (!text && !parameter->optional) return Error::BAD_ARGUMENTS;
  return parseNumber(text ? text : "1", parameter->decimals, parameter->lowest, parameter->highest, value);
}

Error run(const Command& command, const Request& request) {
  if (request.argumentCount > MAX_ARGUMENTS) return Error::BAD_ARGUMENTS;
  int32_t values[MAX_ARGUMENTS];
  for (uint8_t i = 0; i < MAX_ARGUMENTS; i++) {
    const Error error = readArgument(command.parameters[i], request.arguments[i], values[i]);
    if (error != Error::NONE) return error;
  }
  if (command.kind != ANY_TIME && table::moving()) return Error::BUSY;
  if (command.kind == MOVE) {
    if (request.tag && !mark) return Error::UNMARKED;  // the program's angles date from before a reset
    moveTag = request.tag;
  }
  return command.run(values);
}

// A program that misses a reply asks again under the same tag, and must not get a second move.
Error runOnce(const Command& command, const Request& request) {
  if (!request.tag) return run(command, request);
  if (request.tag != lastTag) lastResult = run(command, request);
  lastTag = request.tag;
  return lastResult;
}

}  // namespace

void greet() {
  Serial.println();  // ends whatever the reset cut short
  Reply reply(0);
  reply.print(F("reset"));
  reportIdentity(reply);
}

void answer(const Request& request) {
  Reply reply(request.tag);
  if (request.error != Error::NONE) return reply.error(request.error);
  const Command* command = find(request.word);
  const Error result = command ? runOnce(*command, request) : Error::UNKNOWN_COMMAND;
  if (result != Error::NONE) return reply.error(result);
  reply.print(F("ok"));
  command->report(reply);
}

void announceRest() {
  Reply reply(moveTag);
  reply.print(F("done"));
  reportStatus(reply);
}

}  // namespace commands
