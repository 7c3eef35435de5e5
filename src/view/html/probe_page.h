// The page of `probe --html`.
#pragma once

#include "probe/probe.h"

GString *probe_page_new(const Probe *probe);
