// What each request does, and what the board says.
#pragma once

#include "request.h"

namespace commands {

void greet();
void answer(const Request& request);
void announceRest();

}  // namespace commands
