// This tool has no settings and no messages. It sends EVENT_PENDING_CALLS (trace/mode.h).
#pragma once

#define PENDING_CALLS_TOOL_NAME "pending_calls"
