/* The `ctcc` program. It repeats decisions that Python has recorded, and hands every other call to Python. */
#ifndef CTCC_LAUNCHER_H
#define CTCC_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* digest.c: BLAKE2b, as ctcc/cache.py uses it. */

enum { DIGEST_BYTES = 16, DIGEST_TEXT = 2 * DIGEST_BYTES + 1 };

struct digest {
  uint64_t state[8], length;
  unsigned char block[128];
  size_t filled;
};

void digest_start(struct digest *digest);
void digest_add(struct digest *digest, const void *data, size_t size);
void digest_end(struct digest *digest, unsigned char result[DIGEST_BYTES]);
void digest_of(const void *data, size_t size, unsigned char result[DIGEST_BYTES]);
void digest_as_text(const unsigned char digest[DIGEST_BYTES], char text[DIGEST_TEXT]);

/* tokens.c */

/* Any other punctuation is its own character. A shift is `^`, and `->` and `::` are `.`. */
enum kind { END, NAME, INTEGER, REAL_NUMBER, STRING, STEP, ADD_TO, SCALE, UPDATE, RELATION };

struct token {
  int kind;
  const char *start;
  size_t size;
};

/* Two NULs follow its end. In a directive, it ends with the line. */
struct text {
  const char *at, *end;
  bool is_in_directive;
};

struct token next_token(struct text *text);

/* scan.c: `folders` are those of the user's headers. */

enum finding { FEW_LOOPS, WORTH_READING, PIPED_HEADER };

enum finding scan_source(const char *source, char **folders, size_t folder_count);

/* record.c: the records of ctcc/driver/replay.py, which describes their format. */

struct call {
  size_t count;
  char **words, **environment;
};

/* Its strings lie in the record, and its arrays in `fields`, which the caller frees. */
struct replay {
  char **fields;
  const char *program, *variable;
  char **leading;
  size_t leading_count, first_kept;
  const char *journal, *line, *line_end;
  size_t journal_limit;
};

void name_call(const struct call *call, const char *launcher, const char *folder, bool without_stems,
               char name[DIGEST_TEXT]);
bool record_holds(char *record, size_t size, const struct call *call, struct replay *replay);

#endif
