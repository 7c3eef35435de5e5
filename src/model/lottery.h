// Chooses the entries that a table replaces under the neutral layout, where no address may.
//
// The choices look random, so the luck of a long run averages out. They depend only on how many
// came before, so every run makes the same ones.
#pragma once

#include "base/address_hash.h"

typedef struct {
    uint32_t draws;
} Lottery;

// A number below `count`. With one hash, the draws would go round the table in even steps.
static inline uint32_t lottery_draw(Lottery *lottery, uint32_t count) {
    return (uint32_t)((uint64_t)address_hash(address_hash(++lottery->draws)) * count >> 32);
}
