/* Checks a record's facts. It changes nothing, and whatever it does not understand does not hold. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher.h"

/* Part of every name, so that a launcher never finds a record of another format. */
#define FORMAT "ctcc replay 1"

struct list {
  char **items;
  size_t count;
};

struct reader {
  const struct call *call;
  struct replay *replay;
  struct list names;
};

static const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static void add_text(struct digest *digest, const char *text) { digest_add(digest, text, strlen(text) + 1); }

/* A stem is a file name up to its first dot. Options, options files and the first argument have none. */
void name_call(const struct call *call, const char *launcher, const char *folder, bool without_stems,
               char name[DIGEST_TEXT]) {
  struct digest digest;
  digest_start(&digest);
  add_text(&digest, without_stems ? FORMAT " without stems" : FORMAT);
  add_text(&digest, launcher);
  add_text(&digest, folder);
  for (size_t i = 0; i < call->count; i++) {
    const char *word = call->words[i], *stem = file_name(word);
    size_t length = without_stems && i > 1 && *word != '-' && *word != '@' ? strcspn(stem, ".\n") : 0;
    digest_add(&digest, length ? "*" : "=", 1);
    digest_add(&digest, word, (size_t)(stem - word));
    add_text(&digest, stem + length);
  }
  unsigned char result[DIGEST_BYTES];
  digest_end(&digest, result);
  digest_as_text(result, name);
}

static bool read_number(const char *text, size_t most, size_t *number) {
  size_t digits = strspn(text, "0123456789");
  *number = strtoul(text, NULL, 10);
  return digits && digits < 10 && !text[digits] && *number <= most;
}

static long long nanoseconds(struct timespec time) {
  return (long long)((unsigned long long)time.tv_sec * 1000000000 + (unsigned long long)time.tv_nsec);
}

static bool has_stamp(const char *path, const char *stamp) {
  struct stat status;
  if (stat(path, &status)) return !*stamp;
  char text[64];
  snprintf(text, sizeof text, "%lld %lld %lld", (long long)status.st_size, nanoseconds(status.st_mtim),
           nanoseconds(status.st_ctim));
  return !strcmp(text, stamp);
}

static int compare(const void *text, const void *item) { return strcmp(text, *(char *const *)item); }

static bool is_among(const char *text, struct list sorted) {
  return sorted.count && bsearch(text, sorted.items, sorted.count, sizeof *sorted.items, compare);
}

static bool files(struct reader *reader, char **operands, size_t count) {
  (void)reader;
  for (size_t i = 0; i + 1 < count; i += 2)
    if (!has_stamp(operands[i], operands[i + 1])) return false;
  return count % 2 == 0;
}

static bool content(struct reader *reader, char **operands, size_t count) {
  (void)reader, (void)count;
  char text[128];
  int descriptor = open(operands[0], O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return !*operands[1];
  ssize_t size = read(descriptor, text, sizeof text);
  close(descriptor);
  return size >= 0 && (size_t)size == strlen(operands[1]) && !memcmp(text, operands[1], (size_t)size);
}

static bool names(struct reader *reader, char **operands, size_t count) {
  reader->names = (struct list){operands, count};
  return true;
}

static bool folder(struct reader *reader, char **operands, size_t count) {
  if (has_stamp(operands[0], operands[1])) return true;
  struct list held = {operands + 2, count - 2};
  DIR *listing = opendir(operands[0]);
  if (!listing) return !held.count && (errno == ENOENT || errno == ENOTDIR);
  size_t found = 0, unexpected = 0;
  for (struct dirent *entry; errno = 0, entry = readdir(listing);)
    if (is_among(entry->d_name, reader->names)) ++*(is_among(entry->d_name, held) ? &found : &unexpected);
  bool is_whole = !errno;
  closedir(listing);
  return is_whole && !unexpected && found == held.count;
}

static bool is_selected(const char *entry, char **patterns, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (*patterns[i] && !strncmp(entry, patterns[i] + 1, strlen(patterns[i] + 1))) return *patterns[i] == '+';
  return false;
}

/* The digests are summed byte by byte, because make and the shells reorder the environment. */
static bool variables(struct reader *reader, char **operands, size_t count) {
  unsigned char sum[DIGEST_BYTES] = {0}, one[DIGEST_BYTES];
  for (char **entry = reader->call->environment; *entry; entry++) {
    if (!is_selected(*entry, operands + 1, count - 1)) continue;
    digest_of(*entry, strlen(*entry), one);
    for (int i = 0; i < DIGEST_BYTES; i++) sum[i] = (unsigned char)(sum[i] + one[i]);
  }
  char text[DIGEST_TEXT];
  digest_as_text(sum, text);
  return !strcmp(text, operands[0]);
}

static bool word(struct reader *reader, char **operands, size_t count) {
  (void)count;
  size_t index;
  return read_number(operands[0], reader->call->count - 1, &index) &&
         !strcmp(reader->call->words[index], operands[1]);
}

static bool without(struct reader *reader, char **operands, size_t count) {
  for (size_t i = 1; i < reader->call->count; i++)
    for (size_t j = 0; j < count; j++)
      if (strstr(reader->call->words[i], operands[j])) return false;
  return true;
}

static bool scan(struct reader *reader, char **operands, size_t count) {
  size_t index;
  return read_number(operands[0], reader->call->count - 1, &index) &&
         scan_source(reader->call->words[index], operands + 1, count - 1) == FEW_LOOPS;
}

static bool journal(struct reader *reader, char **operands, size_t count) {
  (void)count;
  struct replay *replay = reader->replay;
  size_t index;
  if (!read_number(operands[3], reader->call->count - 1, &index)) return false;
  replay->journal = operands[0], replay->line = operands[2];
  replay->line_end = index ? file_name(reader->call->words[index]) : "";
  return read_number(operands[1], SIZE_MAX, &replay->journal_limit);
}

static bool set(struct reader *reader, char **operands, size_t count) {
  (void)count;
  reader->replay->variable = operands[0];
  return strchr(operands[0], '=');
}

static bool run(struct reader *reader, char **operands, size_t count) {
  struct replay *replay = reader->replay;
  replay->program = operands[0], replay->leading = operands + 2, replay->leading_count = count - 2;
  return read_number(operands[1], reader->call->count, &replay->first_kept);
}

static const struct {
  const char *name;
  size_t least_operands;
  bool (*holds)(struct reader *, char **, size_t);
} STEPS[] = {
    {"files", 0, files},         {"content", 2, content}, {"names", 0, names},     {"folder", 2, folder},
    {"variables", 1, variables}, {"word", 2, word},       {"without", 0, without}, {"scan", 1, scan},
    {"journal", 4, journal},     {"set", 1, set},         {"run", 3, run},
};

static bool step_holds(struct reader *reader, const char *name, char **operands, size_t count) {
  for (size_t i = 0; i < sizeof STEPS / sizeof *STEPS; i++)
    if (!strcmp(name, STEPS[i].name))
      return count >= STEPS[i].least_operands && STEPS[i].holds(reader, operands, count);
  return false;
}

bool record_holds(char *record, size_t size, const struct call *call, struct replay *replay) {
  *replay = (struct replay){0};
  if (size <= DIGEST_BYTES || record[size - 1] || !call->count) return false;
  char *start = record + DIGEST_BYTES, *end = record + size;
  unsigned char checksum[DIGEST_BYTES];
  digest_of(start, size - DIGEST_BYTES, checksum);
  if (memcmp(checksum, record, DIGEST_BYTES)) return false;

  size_t total = 0;
  for (char *field = start; field < end; field += strlen(field) + 1) total++;
  char **fields = replay->fields = calloc(total, sizeof *fields);
  if (!fields) return false;
  for (size_t i = 0; i < total; i++, start += strlen(start) + 1) fields[i] = start;

  struct reader reader = {call, replay, {0}};
  for (size_t at = 0, count; at < total; at += 2 + count) {
    if (total - at < 2 || !read_number(fields[at + 1], total - at - 2, &count)) return false;
    if (!step_holds(&reader, fields[at], fields + at + 2, count)) return false;
  }
  return replay->program;
}
