// Memcheck's client requests, with the numbers and results that valgrind.h and memcheck.h define.
// Whether bytes are defined is not tracked, so all that may be accessed count as defined.
#pragma once

#include "recorder/tool.h"

// As Tool.client_request.
void client_requests_serve(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result);
