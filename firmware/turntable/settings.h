// What the board remembers without power.
#pragma once

#include "fixed.h"

struct Settings {
  Fixed stepsPerRevolution;
  Fixed stepAngle;
  Fixed stepSeconds;
  int32_t homeSwitch;  // a name that tells this table's switch from another's, or 0 for no switch

  void load();  // the defaults, if nothing sound is stored
  void save() const;
};

extern Settings settings;
