// Compiles the unchanged serial program, SERIAL_PROGRAM, into this one as `serial_main`. That lends its types,
// constants and functions to the variants, and keeps all that it puts into its checksum for comparison.
#include "streams.h"

static struct {
    unsigned char *bytes;
    size_t size, capacity, compared;
} serial_result;

static inline uint64_t keep_serial_result(uint64_t sum, const void *result, size_t bytes)
{
    if (serial_result.size + bytes > serial_result.capacity) {
        serial_result.capacity = serial_result.size * 2 + bytes;
        serial_result.bytes = (unsigned char *)realloc(serial_result.bytes, serial_result.capacity);
        check(serial_result.bytes != NULL, "the serial result fits in memory");
    }
    memcpy(serial_result.bytes + serial_result.size, result, bytes);
    serial_result.size += bytes;
    return checksum(sum, result, bytes);
}

static inline const void *next_serial_result(size_t bytes)
{
    serial_result.compared += bytes;
    check(serial_result.compared <= serial_result.size, "there are no more results than the serial program has");
    return serial_result.bytes + serial_result.compared - bytes;
}

#define main serial_main
#define checksum keep_serial_result
#define print_checksum(sum) (void)(sum)
#ifdef SERIAL_FUNCTIONS_ON_GPU
#define static static ANYWHERE
#define next_bits draw_bits
#endif
#include SERIAL_PROGRAM
#undef next_bits
#undef static
#undef print_checksum
#undef checksum
#undef main
