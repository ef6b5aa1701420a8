// The harness's random sequence, entered at any position, so that threads can each fill a part of an input.
#ifndef CTCC_STREAMS_H
#define CTCC_STREAMS_H

#include "../../harness.h"
#include "anywhere.h"

#define STREAM_MULTIPLIER 6364136223846793005u
#define STREAM_INCREMENT 1442695040888963407u

static inline ANYWHERE uint32_t draw_bits(uint64_t *stream)
{
    *stream = *stream * STREAM_MULTIPLIER + STREAM_INCREMENT;
    return (uint32_t)(*stream >> 32);
}

static inline int draw_below(uint64_t *stream, int bound)
{
    return (int)((uint64_t)draw_bits(stream) * (uint32_t)bound >> 32);
}

static inline real draw_real(uint64_t *stream)
{
    return (real)(draw_bits(stream) >> 8) / 16777216;
}

// Two steps of a linear generator are one step of another, so a jump takes logarithmic time.
static inline uint64_t stream_after(uint64_t draws)
{
    uint64_t stream = 0x5eed, multiplier = STREAM_MULTIPLIER, increment = STREAM_INCREMENT;
    for (; draws; draws >>= 1) {
        if (draws & 1)
            stream = stream * multiplier + increment;
        increment *= multiplier + 1;
        multiplier *= multiplier;
    }
    return stream;
}

#endif
