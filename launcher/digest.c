/* BLAKE2b (RFC 7693) with no key. */
#include <string.h>

#include "launcher.h"

static const uint64_t INITIAL[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};
static const unsigned char ORDER[10][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
};

static inline uint64_t rotated(uint64_t value, int bits) { return value >> bits | value << (64 - bits); }

static inline void mix(uint64_t *a, uint64_t *b, uint64_t *c, uint64_t *d, uint64_t x, uint64_t y) {
  *a += *b + x, *d = rotated(*d ^ *a, 32), *c += *d, *b = rotated(*b ^ *c, 24);
  *a += *b + y, *d = rotated(*d ^ *a, 16), *c += *d, *b = rotated(*b ^ *c, 63);
}

static void compress(struct digest *digest, bool is_last) {
  uint64_t v[16], message[16] = {0};
  for (int i = 0; i < 128; i++) message[i / 8] |= (uint64_t)digest->block[i] << 8 * (i % 8);
  for (int i = 0; i < 8; i++) v[i] = digest->state[i], v[i + 8] = INITIAL[i];
  v[12] ^= digest->length += digest->filled;
  if (is_last) v[14] = ~v[14];
  for (int round = 0; round < 12; round++) {
    const unsigned char *order = ORDER[round % 10];
    for (int i = 0; i < 4; i++)
      mix(v + i, v + 4 + i, v + 8 + i, v + 12 + i, message[order[2 * i]], message[order[2 * i + 1]]);
    for (int i = 0; i < 4; i++)
      mix(v + i, v + 4 + (i + 1) % 4, v + 8 + (i + 2) % 4, v + 12 + (i + 3) % 4, message[order[8 + 2 * i]],
          message[order[9 + 2 * i]]);
  }
  for (int i = 0; i < 8; i++) digest->state[i] ^= v[i] ^ v[i + 8];
  digest->filled = 0;
}

void digest_start(struct digest *digest) {
  memcpy(digest->state, INITIAL, sizeof INITIAL);
  digest->state[0] ^= 0x01010000 | DIGEST_BYTES;
  digest->length = digest->filled = 0;
}

void digest_add(struct digest *digest, const void *data, size_t size) {
  for (const unsigned char *next = data; size;) {
    if (digest->filled == sizeof digest->block) compress(digest, false);
    size_t room = sizeof digest->block - digest->filled, taken = size < room ? size : room;
    memcpy(digest->block + digest->filled, next, taken);
    digest->filled += taken, next += taken, size -= taken;
  }
}

void digest_end(struct digest *digest, unsigned char result[DIGEST_BYTES]) {
  memset(digest->block + digest->filled, 0, sizeof digest->block - digest->filled);
  compress(digest, true);
  for (int i = 0; i < DIGEST_BYTES; i++) result[i] = (unsigned char)(digest->state[i / 8] >> 8 * (i % 8));
}

void digest_of(const void *data, size_t size, unsigned char result[DIGEST_BYTES]) {
  struct digest digest;
  digest_start(&digest);
  digest_add(&digest, data, size);
  digest_end(&digest, result);
}

void digest_as_text(const unsigned char digest[DIGEST_BYTES], char text[DIGEST_TEXT]) {
  for (int i = 0; i < 2 * DIGEST_BYTES; i++)
    text[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
  text[2 * DIGEST_BYTES] = 0;
}
