#include "tune/reduce.h"

#include <math.h>

typedef struct {
    const Judge *judge;
    const Setting *setting;
    double cost; // the least so far, so that small losses cannot add up
} Reduction;

static bool accepts(const Reduction *reduction, double cost) {
    return isinf(reduction->cost) ? isinf(cost)
                                  : cost <= reduction->cost * (1 + reduction->judge->threshold);
}

static bool drop(Reduction *reduction, const Choice *part, size_t count);

static bool drop_halves(Reduction *reduction, const Choice *part, size_t count) {
    const Judge *judge = reduction->judge;
    size_t half = count / 2;
    const Setting *both[] = {setting_without(reduction->setting, part, half),
                             setting_without(reduction->setting, part + half, count - half)};
    // Both halves are measured ahead, since a second processor would otherwise be idle.
    double costs[2];
    if (judge->width > 1 && !judge->measure(judge->data, both, 2, costs)) return false;
    return drop(reduction, part + half, count - half) && drop(reduction, part, half);
}

static bool drop(Reduction *reduction, const Choice *part, size_t count) {
    const Setting *rest = setting_without(reduction->setting, part, count);
    double cost;
    if (!reduction->judge->measure(reduction->judge->data, &rest, 1, &cost)) return false;
    if (!accepts(reduction, cost)) return count < 2 || drop_halves(reduction, part, count);
    reduction->setting = rest;
    reduction->cost = MIN(reduction->cost, cost);
    return true;
}

bool search_reduce(const Judge *judge, const Setting **setting) {
    Reduction reduction = {judge, *setting, 0};
    bool goes_on = judge->measure(judge->data, setting, 1, &reduction.cost);
    // A choice may have been needed only to make up for one that was dropped later.
    for (const Setting *before = NULL; goes_on && before != reduction.setting;) {
        before = reduction.setting;
        goes_on = drop(&reduction, before->choices, before->count);
    }
    *setting = reduction.setting;
    return goes_on;
}
