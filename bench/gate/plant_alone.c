// A plant's rounds with no driver, to be timed.
#include "plants.h"

int main(void) {
    plant_start();
    for (unsigned round = 0; round < ROUNDS; round++) plant_run();
    return 0;
}
