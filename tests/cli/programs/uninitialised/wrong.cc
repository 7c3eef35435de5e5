// Programs in C++ that use a value which they never set.
#include "programs.h"

#include <memory>
#include <vector>

struct Options {
    APART Options() : level(1) {}
    int level;
    bool is_verbose;
};

CASE(forgotten_member) {
    Options *options = new Options;
    HIDE(options);
    if (options->level) act();
    if (options->is_verbose) act(); // branch
}

CASE(new_array) {
    std::unique_ptr<int[]> numbers(new int[8]);
    HIDE(numbers.get());
    if (numbers[3] > 0) act(); // branch
}

CASE(moved_by_vector) {
    std::vector<Options> all;
    for (int i = 0; i < 20; i++) all.emplace_back();
    HIDE(all.data());
    if (all[5].level) act();
    if (all[5].is_verbose) act(); // branch
}
