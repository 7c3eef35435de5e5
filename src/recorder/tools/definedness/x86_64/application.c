#include "recorder/tools/definedness/x86_64/application.h"

#include "recorder/arch/x86_64/saved_vectors.h"
#include "recorder/tools/definedness/reports.h"

typedef uint32_t ShadowHalf __attribute__((aligned(1), may_alias));
typedef uint16_t ShadowQuarter __attribute__((aligned(1), may_alias));

// Each size has its own load, since a wider one would wait for the store before it.
static uint64_t load(const uint8_t *at, unsigned size_bytes) {
    if (size_bytes >= QWORD) return *(const ShadowWord *)at;
    if (size_bytes == DWORD) return *(const ShadowHalf *)at;
    return size_bytes == WORD ? *(const ShadowQuarter *)at : *at;
}

uint64_t read_memory_undefined(Application *app, GuestAddress address, unsigned size_bytes) {
    const uint8_t *shadow = memory_shadow(address);
    const uint64_t undefined = shadow ? load(shadow, size_bytes) : 0;
    if (undefined) note_memory_origin(app, address + (unsigned)__builtin_ctzll(undefined) / 8);
    return undefined;
}

void write_memory(const Application *app, GuestAddress address, unsigned size_bytes,
                  uint64_t undefined) {
    uint8_t *shadow = memory_shadow(address);
    if (!shadow) return;
    if (size_bytes >= QWORD)
        *(ShadowWord *)shadow = undefined;
    else if (size_bytes == DWORD)
        *(ShadowHalf *)shadow = (uint32_t)undefined;
    else if (size_bytes == WORD)
        *(ShadowQuarter *)shadow = (uint16_t)undefined;
    else
        *shadow = (uint8_t)undefined;
    if (undefined && definedness_settings.tracks_origins)
        memory_set_origin(address, size_bytes, app->origin);
}

static unsigned word_bytes(Place place) {
    return place.size_bytes < QWORD ? place.size_bytes : QWORD;
}

uint64_t read_undefined(Application *app, Place place) {
    if (place.kind == PLACE_MEMORY)
        return read_memory_undefined(app, app->addresses[place.index], word_bytes(place));
    if (place.kind == PLACE_CONSTANT || !(app->shadow->tainted & set_of(place.index))) return 0;
    const uint64_t undefined =
        place.kind == PLACE_WORD
            ? app->shadow->words[place.index] >> place.shift & low_bits(8U * place.size_bytes)
            : app->shadow->vectors[place.index - FIRST_VECTOR_INDEX].words[0];
    if (undefined) note_register_origin(app, place.index);
    return undefined;
}

static const Context *with_saved_vectors(Application *app) {
    const Context *context = &app->thread->context;
    if (!app->has_saved_vectors) save_components(context->vector_state, context_vector_mask);
    app->has_saved_vectors = true;
    return context;
}

// Where memory cannot be read, the instruction faults or a mask spares it. So any value will do.
static uint64_t read_value(Application *app, Place place) {
    uint64_t value = 0;
    if (place.kind == PLACE_MEMORY)
        guest_read(&value, app->addresses[place.index], word_bytes(place));
    else if (place.kind == PLACE_CONSTANT)
        value = app->step->immediate;
    else if (place.kind == PLACE_VECTOR)
        value = saved_vector_word(with_saved_vectors(app), place.index - FIRST_VECTOR_INDEX, 0);
    else if (place.index >= FIRST_MASK_INDEX)
        value = saved_mask(with_saved_vectors(app), place.index - FIRST_MASK_INDEX);
    else
        value = app->thread->context.registers[place.index] >> place.shift;
    return value & low_bits(8U * place.size_bytes);
}

Word read_word(Application *app, Place place) {
    return (Word){read_value(app, place), read_undefined(app, place)};
}

void write_word(Application *app, Place place, uint64_t undefined) {
    const uint64_t written = low_bits(8U * place.size_bytes);
    undefined &= written;
    if (place.kind == PLACE_MEMORY)
        return write_memory(app, app->addresses[place.index], place.size_bytes, undefined);
    if (place.kind != PLACE_WORD || place.index == RSP) return;
    const bool keeps_rest = place.index < REGISTER_COUNT && place.size_bytes < DWORD;
    const uint64_t rest =
        keeps_rest ? shadow_word(app->shadow, place.index) & ~(written << place.shift) : 0;
    const Origin origin = undefined ? app->origin : app->shadow->origins[place.index];
    shadow_set_word(app->shadow, place.index, rest | undefined << place.shift, origin);
    app->unwritten &= ~set_of(place.index);
}

static void broadcast_if_asked(const Application *app, Place place, Vector *vector) {
    if (place.kind != PLACE_MEMORY || !app->step->broadcasts) return;
    for (unsigned i = place.size_bytes; i < VECTOR_BYTES; i++)
        vector->bytes[i] = vector->bytes[i - place.size_bytes];
}

static unsigned word_count(Place place) {
    return (unsigned)min_u64(place.size_bytes / 8U, VECTOR_WORDS);
}

void read_vector_undefined(Application *app, Place place, Vector *undefined) {
    clear_vector(undefined);
    if (place.size_bytes <= QWORD) {
        undefined->words[0] = read_undefined(app, place);
    } else if (place.kind == PLACE_MEMORY) {
        for (unsigned i = 0; i < word_count(place); i++)
            undefined->words[i] =
                read_memory_undefined(app, app->addresses[place.index] + 8UL * i, QWORD);
    } else if (app->shadow->tainted & set_of(place.index)) {
        const Vector *source = &app->shadow->vectors[place.index - FIRST_VECTOR_INDEX];
        for (unsigned i = 0; i < word_count(place); i++) undefined->words[i] = source->words[i];
        note_register_origin(app, place.index);
    }
    broadcast_if_asked(app, place, undefined);
}

void read_vector_value(Application *app, Place place, Vector *value) {
    clear_vector(value);
    if (place.size_bytes <= QWORD)
        value->words[0] = read_value(app, place);
    else if (place.kind == PLACE_MEMORY)
        guest_read(value, app->addresses[place.index], 8UL * word_count(place));
    else
        for (unsigned i = 0; i < word_count(place); i++)
            value->words[i] =
                saved_vector_word(with_saved_vectors(app), place.index - FIRST_VECTOR_INDEX, i);
    broadcast_if_asked(app, place, value);
}

// The part of a register that a legacy instruction leaves alone is taken as defined too.
void write_vector(Application *app, Place place, const Vector *undefined) {
    if (place.size_bytes <= QWORD) return write_word(app, place, undefined->words[0]);
    if (place.kind == PLACE_MEMORY) {
        for (unsigned i = 0; i < word_count(place); i++)
            write_memory(app, app->addresses[place.index] + 8UL * i, QWORD, undefined->words[i]);
        return;
    }
    Vector *target = &app->shadow->vectors[place.index - FIRST_VECTOR_INDEX];
    uint64_t any = 0;
    clear_vector(target);
    for (unsigned i = 0; i < word_count(place); i++) any |= target->words[i] = undefined->words[i];
    shadow_set_taint(app->shadow, place.index, any, app->origin);
    app->unwritten &= ~set_of(place.index);
}

bool read_condition_undefined(Application *app) {
    if (!(app->step->reads & set_of(FLAGS_INDEX)) ||
        !(shadow_word(app->shadow, FLAGS_INDEX) & condition_bit(app->step->condition)))
        return false;
    note_register_origin(app, FLAGS_INDEX);
    return true;
}

bool condition_holds(FlagCondition condition, uint64_t flags) {
    const bool carry = flags & ZYDIS_CPUFLAG_CF, zero = flags & ZYDIS_CPUFLAG_ZF;
    const bool sign = flags & ZYDIS_CPUFLAG_SF, overflow = flags & ZYDIS_CPUFLAG_OF;
    const bool less = sign != overflow;
    const bool holds[] = {
        overflow, carry, zero, carry || zero, sign, flags & ZYDIS_CPUFLAG_PF, less, less || zero};
    return holds[condition / 2] != condition % 2;
}

void write_conditions(Application *app, unsigned undefined) {
    if (!(app->step->writes & set_of(FLAGS_INDEX))) return;
    shadow_set_word(app->shadow, FLAGS_INDEX, undefined & app->step->conditions, app->origin);
    app->unwritten &= ~set_of(FLAGS_INDEX);
}

void write_all(Application *app, bool is_undefined) {
    Vector undefined;
    for (unsigned i = 0; i < VECTOR_WORDS; i++) undefined.words[i] = all_if(is_undefined);
    for (unsigned i = 0; i < app->step->output_count; i++) {
        const Place place = app->step->outputs[i];
        if (place.kind == PLACE_MEMORY && is_undefined)
            memory_undefine(app->addresses[place.index], place.size_bytes, app->origin);
        else if (place.kind == PLACE_MEMORY)
            memory_define(app->addresses[place.index], place.size_bytes);
        else
            write_vector(app, place, &undefined);
    }
    write_conditions(app, is_undefined ? ALL_CONDITIONS : 0);
}

void report_use(Application *app, UndefinedUse use) {
    const Context *context = with_saved_vectors(app);
    report_value(app->thread, use, BY_INSTRUCTION, NULL, app->origin);
    load_components(context->vector_state, context_vector_mask);
    app->origin = 0;
}
