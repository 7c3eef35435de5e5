#include "recorder/core/work_limit.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/sync_points.h"

bool work_limit_is_on(void) {
    FOR_EACH_TOOL_WITH(reaches_work_limit, tool) return sync_points_are_on();
    return false;
}
