// A line chart for a page. Put the value anywhere in the page's data; there, `lineChart(value)` of
// page_chart.js makes it an inline SVG that follows the page's width and theme.
#pragma once

#include "view/common/chart.h"

#include <jansson.h>

// JSON's null if there is no point to draw.
json_t *chart_page_value(const Chart *chart);
