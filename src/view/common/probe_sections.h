// A probe's results as tables, charts and notes, which the terminal and the page both show.
#pragma once

#include "probe/probe.h"
#include "view/common/chart.h"

// The first and last cells of a line are text, and the others numbers. The last is a remark.
typedef struct {
    GPtrArray *cells;
    bool is_warning;
} ProbeSectionLine;

typedef struct {
    const char *title;
    GArray *lines; // ProbeSectionLine
    guint heading_count;
    GPtrArray *notes;
    Chart chart; // with no series if there is none; it points into the Probe and the following
    ChartSeries series[2];
    ChartMarker markers[3];
} ProbeSection;

// Sections, which must not outlive the probe.
GPtrArray *probe_sections(const Probe *probe);

// A sentence on the whole run.
char *probe_summary(const Probe *probe);

// What to do about noisy figures; NULL if there are none.
char *probe_noise_warning(const Probe *probe);
