/* Becomes the compiler if a record of this call still holds, and otherwise Python. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "launcher.h"

/* What ctcc/driver/process.py reads. */
#define CALLER "CTCC_CALLER"

enum { MOST_RECORD_BYTES = 1 << 24, CANNOT_EXECUTE = 126 };

static _Noreturn void fail(const char *action, const char *path) {
  fprintf(stderr, "ctcc: cannot %s %s: %s. Install ctcc again, and link to it instead of copying it.\n",
          action, path, strerror(errno));
  _exit(CANNOT_EXECUTE);
}

static void *allocated(void *memory) {
  if (!memory) {
    fputs("ctcc: out of memory\n", stderr);
    _exit(CANNOT_EXECUTE);
  }
  return memory;
}

static char *joined(const char *first, const char *second) {
  char *text = allocated(malloc(strlen(first) + strlen(second) + 1));
  strcpy(stpcpy(text, first), second);
  return text;
}

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static size_t length_of(char **list) {
  size_t count = 0;
  while (list[count]) count++;
  return count;
}

static bool is_private(const struct stat *status) {
  return status->st_uid == geteuid() && !(status->st_mode & 077);
}

/* As ctcc/locations.py finds it, in the plain cases. */
static char *private_cache_folder(void) {
  const char *chosen = getenv("CTCC_HOME"), *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  char *folder = chosen && *chosen      ? (*chosen == '~' ? NULL : joined(chosen, "/cache"))
                 : base && *base == '/' ? joined(base, "/ctcc")
                 : home && *home == '/' ? joined(home, "/.cache/ctcc")
                                        : NULL;
  struct stat status;
  return folder && !stat(folder, &status) && is_private(&status) ? folder : NULL;
}

static char *read_record(const char *cache, const char *name, size_t *size) {
  char path[PATH_MAX], *record = NULL;
  if (snprintf(path, sizeof path, "%s/entries/%.2s/%s", cache, name, name + 2) >= PATH_MAX) return NULL;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  if (descriptor < 0) return NULL;
  struct stat status;
  if (!fstat(descriptor, &status) && is_private(&status) && status.st_size < MOST_RECORD_BYTES &&
      (record = malloc((size_t)status.st_size + 1))) {
    ssize_t got = read(descriptor, record, (size_t)status.st_size);
    *size = got < 0 ? 0 : (size_t)got;
  }
  close(descriptor);
  return record;
}

/* Python makes and rotates the journal. It also survives a write past the limit on file sizes. */
static bool write_journal(const struct replay *replay) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur / 2 < replay->journal_limit) return false;
  int descriptor = open(replay->journal, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  struct iovec line[] = {{(void *)replay->line, strlen(replay->line)},
                         {(void *)replay->line_end, strlen(replay->line_end)},
                         {"\n", 1}};
  struct stat status;
  bool is_written = !fstat(descriptor, &status) && S_ISREG(status.st_mode) &&
                    (size_t)status.st_size < replay->journal_limit && writev(descriptor, line, 3) > 0;
  close(descriptor);
  return is_written;
}

static char **with_variable(char **environment, const char *entry) {
  char **changed = allocated(calloc(length_of(environment) + 2, sizeof *changed)), **next = changed;
  for (; *environment; environment++)
    if (strncmp(*environment, entry, strcspn(entry, "=") + 1)) *next++ = *environment;
  *next = (char *)entry;
  return changed;
}

/* Returns if there is any doubt. */
static void try_record(const struct call *call, const char *cache, const char *name) {
  size_t size = 0;
  char *record = read_record(cache, name, &size);
  struct replay replay;
  if (!record || !record_holds(record, size, call, &replay)) return;
  if (replay.journal && !write_journal(&replay)) return;
  size_t kept = call->count - replay.first_kept;
  char **words = allocated(calloc(replay.leading_count + kept + 1, sizeof *words));
  memcpy(words, replay.leading, replay.leading_count * sizeof *words);
  memcpy(words + replay.leading_count, call->words + replay.first_kept, kept * sizeof *words);
  execve(replay.program, words,
         replay.variable ? with_variable(call->environment, replay.variable) : call->environment);
}

/* The installer has written its path on the script's first line. */
static char *interpreter_of(const char *script, const char *folder) {
  static char line[PATH_MAX + 3];
  int descriptor = open(script, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 || read(descriptor, line, sizeof line - 1) < 0) fail("read", script);
  close(descriptor);
  line[strcspn(line, "\n")] = 0;
  /* pipx adds -E, which our -I implies. A folder's name may hold a space too. */
  char *name = strrchr(line, '/'), *option = name ? strstr(name, " -") : NULL;
  if (option) *option = 0;
  /* Some installers write a shell shim when that path is long or has a space. */
  return starts_with(line, "#!/") && strcmp(line, "#!/bin/sh") ? line + 2 : joined(folder, "/python3");
}

/* Python heeds two variables even when isolated, and cannot pass on one that has no name. */
static char **environment_for_python(char **environment, char *note) {
  char **changed = allocated(calloc(length_of(environment) + 2, sizeof *changed)), **next = changed;
  for (char *entry; (entry = *environment); environment++) {
    if (starts_with(entry, "PYTHONEXECUTABLE=") || starts_with(entry, "__PYVENV_LAUNCHER__="))
      *next++ = joined(CALLER "_", entry);
    else if (*entry != '=' && !starts_with(entry, CALLER))
      *next++ = entry;
  }
  *next = note;
  return changed;
}

static _Noreturn void hand_over(const struct call *call, char *launcher, char names[2][DIGEST_TEXT]) {
  *strrchr(launcher, '/') = 0;
  char *script = joined(launcher, "/ctcc-python"), *python = interpreter_of(script, launcher);
  /* Isolated from the build's PYTHONHOME and PYTHONPATH, which a script's first line could not ask for. */
  char **words = allocated(calloc(call->count + 5, sizeof *words));
  words[0] = python, words[1] = "-I", words[2] = "-S", words[3] = script;
  memcpy(words + 4, call->words, call->count * sizeof *words);

  unsigned long ignored = 0;
  struct sigaction action;
  for (int number = 1; number < 32; number++)
    if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN) ignored |= 1UL << number;
  char note[sizeof CALLER + 24 + 2 * DIGEST_TEXT];
  snprintf(note, sizeof note, CALLER "=%lu %.32s %.32s", ignored, names[0], names[1]);

  /* Python will not start with a folder as its input. */
  struct stat input;
  if (!fstat(0, &input) && S_ISDIR(input.st_mode) && !close(0) && open("/dev/null", O_RDONLY) < 0)
    fail("read", "/dev/null");
  execve(python, words, environment_for_python(call->environment, note));
  fail("run", python);
}

static char *own_path(void) {
  static char path[PATH_MAX];
  if (readlink("/proc/self/exe", path, sizeof path - 1) > 0 && *path == '/') return path;
  const char *called = (const char *)getauxval(AT_EXECFN);
  if (!called || !realpath(called, path)) fail("find", "its own program");
  return path;
}

int main(int count, char **words, char **environment) {
  if (count < 1) return CANNOT_EXECUTE;
  /* Python asks so, with a source and the folders of its headers. */
  if (!strcmp(words[0], "ctcc-scan") && count > 1) {
    const char *FINDINGS[] = {"few loops", "worth reading", "piped header"};
    return fputs(FINDINGS[scan_source(words[1], words + 2, (size_t)count - 2)], stdout) < 0;
  }
  struct call call = {(size_t)count, words, environment};
  char *launcher = own_path(), *cache = private_cache_folder(), *folder = getcwd(NULL, 0);
  char names[2][DIGEST_TEXT] = {"", ""};
  for (int without_stems = 0; folder && without_stems < 2; without_stems++) {
    name_call(&call, launcher, folder, without_stems, names[without_stems]);
    if (cache) try_record(&call, cache, names[without_stems]);
  }
  hand_over(&call, launcher, names);
}
