#include "measure/cpu_count.h"

#include "base/error.h"
#include "base/typed_number.h"
#include "recorder/tools/deterministic/protocol.h"

bool cpu_count_parse(const char *text, uint32_t *count, GError **error) {
    double number;
    if (!typed_number_whole(text, &number) || number < 1 || number > DETERMINISTIC_MAX_CPUS)
        return error_set(error, ERROR_BAD_INPUT, "expected a number of CPUs from 1 to %d, not '%s'",
                         DETERMINISTIC_MAX_CPUS, text);
    *count = (uint32_t)number;
    return true;
}
