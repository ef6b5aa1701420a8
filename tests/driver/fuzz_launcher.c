/* Runs the whole launcher on mutated arguments, variables and records, each record with a sound checksum.
   Nothing is started and no journal is written. It prints how often it would have replayed. */
#define _GNU_SOURCE
#include <setjmp.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static jmp_buf done;
static volatile size_t touched;

static int pretend_to_exec(const char *program, char **words, char **environment) {
  for (; *words; words++) touched += strlen(*words);
  for (; *environment; environment++) touched += strlen(*environment);
  longjmp(done, strcmp(program, "/python") ? 2 : 1);
}

static ssize_t pretend_to_write(int descriptor, const struct iovec *parts, int count) {
  while (count--) touched += strnlen(parts[count].iov_base, parts[count].iov_len);
  return descriptor;
}

#define execve pretend_to_exec
#define writev pretend_to_write
#define main launch
#include "main.c"
#undef main

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ANY(array) array[rand() % COUNT(array)]

static const char *SOUND[] = {
    "word", "2", "0", "ctcc", "without", "1", "conftest.", "files", "2", "absent", "",
    "content", "2", "absent", "",
    "variables", "3", "00000000000000000000000000000000", "-A=", "+CTCC_M", "names", "2", "a.h", "journal",
    "folder", "3", ".", "0 0 0", "journal", "set", "1", "A=1", "journal", "4", "journal", "99", "line", "0",
    "run", "3", "cc", "1", "cc",
};
static const char *ODD[] = {
    "", "-1", "2", "5", "999999999", "18446744073709551616", "=", "+", "-", "@", "/", ".", "a/", "a.c",
    "d/a.c.o", "\n", "\xff", "scan", "%n%s", "=x", "A=2", "CTCC_MATH=", "CTCC_CALLER=1", "PYTHONEXECUTABLE=",
};

static char *any_text(void) {
  static char long_text[5000];
  memset(long_text, 'x', sizeof long_text - 1);
  return strdup(rand() % 50 == 0 ? long_text : rand() % 2 ? ANY(ODD) : ANY(SOUND));
}

static char **any_list(size_t count) {
  char **list = calloc(count + 1, sizeof *list);
  while (count--) list[count] = any_text();
  return list;
}

static void write_record(const char *path) {
  static char record[1 << 20];
  char *start = record + DIGEST_BYTES, *end = start;
  for (size_t i = 0; i < COUNT(SOUND); i++) {
    int change = rand() % 120; /* 0 drops a field, 1 adds one, and 2 and 3 replace it */
    if (change >= 1 && change <= 3) end = stpcpy(end, any_text()) + 1;
    if (change == 1 || change > 3) end = stpcpy(end, SOUND[i]) + 1;
  }
  if (rand() % 8 == 0) start[rand() % (end - start)] = (char)rand();
  if (rand() % 8 == 0) end -= rand() % (end - start);
  digest_of(start, (size_t)(end - start), (unsigned char *)record);
  int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
  if (write(descriptor, record, rand() % 40 ? end - record : rand() % 20) < 0) abort();
  close(descriptor);
}

int main(int count, char **words) {
  static int replays, round;
  srand(18);
  for (; count == 2 && round < atoi(words[1]); round++) {
    struct call call = {1 + (size_t)rand() % 6, NULL, any_list((size_t)rand() % 4)};
    call.words = any_list(call.count);
    if (rand() % 8) call.words[0] = "ctcc";
    static char name[DIGEST_TEXT], path[99];
    name_call(&call, own_path(), getcwd(NULL, 0), rand() % 2, name);
    sprintf(path, "cache/entries/%.2s", name);
    mkdir(path, 0700);
    sprintf(path, "cache/entries/%.2s/%s", name, name + 2);
    write_record(path);
    switch (setjmp(done)) {
      case 0: launch((int)call.count, call.words, call.environment); abort();
      case 2: replays++;
    }
    unlink(path);
  }
  printf("%d\n", replays);
}
