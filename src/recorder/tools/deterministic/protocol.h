// The tool behind --deterministic has no settings, and sends no messages.
#pragma once

#define DETERMINISTIC_TOOL_NAME "deterministic"
