// How the values of misscope.ini are spelt. An error says what was expected, but not where.
#pragma once

#include "regress/suite.h"

// Metric. The names go into `texts`.
GArray *suite_parse_metrics(const char *list, SuiteSource source, GStringChunk *texts,
                            GError **error);
bool suite_parse_share(const char *text, double *share, GError **error);
bool suite_parse_duration(const char *text, double *seconds, GError **error);
bool suite_parse_repeats(const char *text, uint32_t *repeats, GError **error);
char **suite_parse_environment(const char *text, GError **error);
