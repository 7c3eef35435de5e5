// Writes the description of a program that common/protocol.h defines.
#pragma once

#include "recorder/linux/loader.h"
#include "recorder/tools/common/protocol.h"

// Returns the size of the text.
uint32_t program_describe(const ProgramLaunch *launch, const WantedVariables *wanted,
                          char text[PROGRAM_DESCRIPTION_BYTES]);
