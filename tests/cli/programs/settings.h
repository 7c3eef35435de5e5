// Lets marked_parts.c compile here. Its tests copy that file, and write their own settings beside
// it.
#pragma once

#define PARSE_ROUNDS 1
#define MEASURE_ROUNDS 1
#define ENTRIES 1
#define NAME "name"
#define CRASH 0
