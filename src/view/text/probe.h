// A probe's results for the terminal.
#pragma once

#include "probe/probe.h"
#include "view/common/palette.h"

void probe_text(GString *out, const Probe *probe, const Palette *colour);
