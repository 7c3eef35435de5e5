// The results of compare as Markdown, for a comment on a pull request.
#pragma once

#include "regress/bisect.h"

void comparison_print_markdown(GString *out, const Comparison *comparison);
