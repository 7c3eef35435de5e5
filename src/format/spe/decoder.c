#include "format/spe/decoder.h"

#include <glib.h>
#include <string.h>

// A packet is [EXTENSION] HEADER PAYLOAD. Bits 4 and 5 of the header are the logarithm of the
// payload's size, and its lowest bits may be an index. Only addresses and counters, whose index has
// three bits, may have the extension byte, which adds two more. Padding and the end of a record are
// single bytes.
enum { PADDING_BYTE = 0, END_BYTE = 1, EXTENSION = 0x20, EXTENSION_MASK = 0xfc };
enum { EXTENSIBLE_INDEX_MASK = 7 };

static const struct {
    uint8_t header, mask; // a header is of this kind if its bits under the mask are these
    uint8_t index_mask;
    SpePacketKind kind;
} headers[] = {
    {0xb0, 0xf8, 7, SPE_ADDRESS},     {0x98, 0xf8, 7, SPE_COUNTER}, {0x71, 0xff, 0, SPE_TIMESTAMP},
    {0x48, 0xfc, 3, SPE_OPERATION},   {0x64, 0xfc, 3, SPE_CONTEXT}, {0x42, 0xcf, 0, SPE_EVENTS},
    {0x43, 0xcf, 0, SPE_DATA_SOURCE},
};

SpePacket spe_packet(const uint8_t *bytes, size_t size_bytes) {
    if (*bytes == PADDING_BYTE) return (SpePacket){SPE_PADDING, .size_bytes = 1};
    if (*bytes == END_BYTE) return (SpePacket){SPE_END, .size_bytes = 1};
    unsigned is_extended = (*bytes & EXTENSION_MASK) == EXTENSION && size_bytes > 1;
    unsigned header = bytes[is_extended], payload_bytes = 1U << (header >> 4 & 3);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        if ((header & headers[i].mask) != headers[i].header) continue;
        SpePacket packet = {headers[i].kind, header & headers[i].index_mask,
                            is_extended + 1 + payload_bytes, 0};
        if (packet.size_bytes > size_bytes ||
            (is_extended && headers[i].index_mask != EXTENSIBLE_INDEX_MASK))
            break;
        if (is_extended) packet.index |= (*bytes & 3U) << 3;
        memcpy(&packet.payload, bytes + is_extended + 1, payload_bytes);
        return packet;
    }
    return (SpePacket){SPE_BAD, .size_bytes = 1};
}

// An address has 56 bits, and is signed. The top byte holds the exception level of code, or the tag
// of data.
static uint64_t address_of(uint64_t payload) {
    return (uint64_t)((int64_t)(payload << 8) >> 8);
}

static void add_address(SpeRecord *record, const SpePacket *packet) {
    uint64_t exception_level = packet->payload >> 61 & 3;
    bool is_kernel = exception_level != 0;
    if (packet->index == SPE_ADDRESS_PC) {
        record->pc = address_of(packet->payload);
        record->is_kernel = is_kernel;
    } else if (packet->index == SPE_ADDRESS_TARGET) {
        record->target = address_of(packet->payload);
        record->target_is_kernel = is_kernel;
    } else if (packet->index == SPE_ADDRESS_DATA) {
        record->data_address = address_of(packet->payload);
    }
}

static void add_packet(SpeRecord *record, const SpePacket *packet) {
    if (packet->kind == SPE_ADDRESS) add_address(record, packet);
    if (packet->kind == SPE_COUNTER && packet->index < SPE_LATENCY_COUNT)
        record->latency_cycles[packet->index] = (uint32_t)packet->payload;
    if (packet->kind == SPE_EVENTS) record->facts |= (uint16_t)packet->payload;
    if (packet->kind == SPE_OPERATION && packet->index == SPE_OPERATION_MEMORY)
        record->facts |= packet->payload & 1 ? SPE_IS_STORE : SPE_IS_LOAD;
    if (packet->kind == SPE_OPERATION && packet->index == SPE_OPERATION_BRANCH)
        record->facts |= SPE_IS_BRANCH;
    if (packet->kind == SPE_TIMESTAMP) record->timestamp = packet->payload;
    if (packet->kind == SPE_CONTEXT) {
        record->context = (uint32_t)packet->payload;
        record->has_context = true;
    }
}

bool spe_next_record(SpeDecoder *decoder, SpeRecord *record) {
    *record = (SpeRecord){0};
    while (decoder->at < decoder->end) {
        SpePacket packet = spe_packet(decoder->at, (size_t)(decoder->end - decoder->at));
        if (packet.kind == SPE_ADDRESS && packet.index == SPE_ADDRESS_PC && record->pc) return true;
        decoder->at += packet.size_bytes;
        decoder->bad_packets += packet.kind == SPE_BAD;
        add_packet(record, &packet);
        if (packet.kind != SPE_END && packet.kind != SPE_TIMESTAMP) continue;
        if (record->pc || record->facts) return true;
        *record = (SpeRecord){0};
    }
    return record->pc != 0;
}
