// Validating conversion of mostly Latin UTF-8 text to UTF-16.
#include "../harness.h"

#define CONVERSIONS 150

// The number of units written, or -1 if the text is not well formed.
static long to_utf16(const unsigned char *in, const unsigned char *end, uint16_t *out)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint16_t *start = out;
    while (in < end) {
        uint32_t point = *in++;
        if (point < 0x80) {
            *out++ = (uint16_t)point;
            continue;
        }
        int following = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
        if (point < 0xc0 || point > 0xf4 || end - in < following)
            return -1;
        point &= 0x3fu >> following;
        for (int k = 0; k < following; k++, in++) {
            if ((*in & 0xc0) != 0x80)
                return -1;
            point = point << 6 | (*in & 0x3f);
        }
        if (point < smallest[following] || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
            return -1;
        if (point >= 0x10000) {
            *out++ = (uint16_t)(0xd800 + ((point - 0x10000) >> 10));
            point = 0xdc00 + (point & 0x3ff);
        }
        *out++ = (uint16_t)point;
    }
    return out - start;
}

int main(int argc, char **argv)
{
    static const uint32_t script_start[] = {0x41, 0x410, 0x4e00, 0x1f600};
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int count = size_argument(argc, argv, 86000, 5000000);
    uint32_t *points = ALLOCATE(uint32_t, count);
    unsigned char *text = ALLOCATE(unsigned char, 4 * count), *end = text;
    uint16_t *units = ALLOCATE(uint16_t, 2 * count);
    for (int i = 0, script = 0; i < count; i++) {
        if (random_below(8) == 0)
            script = random_below(3) ? 0 : 1 + random_below(3);
        points[i] = script_start[script] + random_below(58);
        *end++ = (unsigned char)(lead[script] | points[i] >> 6 * script);
        for (int k = script - 1; k >= 0; k--)
            *end++ = 0x80 | (points[i] >> 6 * k & 0x3f);
    }

    long total = 0;
    for (int conversion = 0; conversion < CONVERSIONS; conversion++)
        total += to_utf16(text, end, units);

    long used = 0;
    for (int i = 0; i < count; i++) {
        uint32_t point = units[used++];
        if (point >> 10 == 0x36)
            point = 0x10000 + (point - 0xd800) * 1024 + units[used++] - 0xdc00;
        check(point == points[i], "the units stand for the original characters");
    }
    check(total == used * CONVERSIONS, "every conversion has the same length");
    print_checksum(checksum(0, units, used * sizeof *units));
    end[-1] = 0xc3;
    check(to_utf16(text, end, units) < 0, "a character cut short is refused");
    free(points);
    free(text);
    free(units);
    return 0;
}
