// The findings of a heap check as text.
#pragma once

#include "view/common/heap_words.h"
#include "view/common/palette.h"

void heap_text(GString *out, const HeapFindings *findings, HeapView view, const Palette *palette);
