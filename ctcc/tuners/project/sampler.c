/* Preloaded for one run. At exit it appends to $CTCC_SAMPLES the file of each sample of the CPU clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MOST_SAMPLES (1 << 18)

static uintptr_t samples[MOST_SAMPLES];
static unsigned taken;
static pid_t sampled;

static void take_sample(int number, siginfo_t *details, void *context) {
  mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
  unsigned index = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
#ifdef __x86_64__
  if (index < MOST_SAMPLES) samples[index] = machine->gregs[REG_RIP];
#else
  if (index < MOST_SAMPLES) samples[index] = machine->pc;
#endif
}

/* Unlike setitimer's, this timer ends at exec. SIGURG harms no program that resets its handlers. */
__attribute__((constructor)) static void start(void) {
  struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
  struct itimerspec period = {{0, 4000000}, {0, 4000000}};
  timer_t timer;
  sampled = getpid();
  if (!sigaction(SIGURG, &action, NULL) && !timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer))
    timer_settime(timer, 0, &period, NULL);
}

static int write_samples_in(struct dl_phdr_info *object, size_t size, void *output) {
  unsigned count = 0;
  for (int each = 0; each < object->dlpi_phnum; each++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[each];
    uintptr_t first = object->dlpi_addr + segment->p_vaddr;
    for (unsigned index = 0; segment->p_type == PT_LOAD && index < taken && index < MOST_SAMPLES; index++)
      count += samples[index] - first < segment->p_memsz;
  }
  char path[4096] = "";
  if (!*object->dlpi_name && readlink("/proc/self/exe", path, sizeof path - 1) < 0) return 0;
  if (!*path && !realpath(object->dlpi_name, path)) return 0;
  if (count) dprintf(*(int *)output, "%u %s\n", count, path);
  return 0;
}

__attribute__((destructor)) static void finish(void) {
  const char *path = getenv("CTCC_SAMPLES");
  /* A forked child has its parent's samples. */
  int output = path && getpid() == sampled ? open(path, O_WRONLY | O_APPEND) : -1;
  if (output < 0) return;
  dl_iterate_phdr(write_samples_in, &output);
  close(output);
}
