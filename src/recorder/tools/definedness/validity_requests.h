// Serves the client requests of memcheck.h that say or ask which bits are defined. The heap checker
// has seen each request before, and its answer is in `result`.
#pragma once

#include "recorder/tool.h"

void validity_requests_serve(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                             uint64_t *result);
