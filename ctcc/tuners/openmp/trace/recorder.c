/* An OMPT tool that records what each thread is doing.
 *
 * Every thread writes to a mapped file of its own in $CTCC_TRACE_FOLDER, of a fixed size, so it takes no
 * lock, a long run needs no more memory than a short one, and a crash loses nothing. records.py reads them.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* records.py defines STATES, BINS, SPANS, REGIONS, CPUS and PATH_BYTES on the command line. */
enum { IDLE, SERIAL, WORK, TASK, BARRIER, TASKWAIT, LOCK, FORK_JOIN };
enum { MOST_THREADS = 1024, MOST_LEVELS = 8, FIRST_BIN_NS = 1000 };

/* The OpenMP specification fixes these numbers and types. gcc has no header for them. */
enum {
    ON_THREAD_BEGIN = 1, ON_THREAD_END = 2, ON_PARALLEL_BEGIN = 3, ON_PARALLEL_END = 4, ON_TASK_CREATE = 5,
    ON_TASK_SCHEDULE = 6, ON_IMPLICIT_TASK = 7, ON_WAIT = 16, ON_ACQUIRE = 26, ON_ACQUIRED = 27,
    ON_NESTED_LOCK = 28
};
enum { SCOPE_BEGIN = 1, INITIAL_THREAD = 1, IS_IMPLICIT = 0x2, IS_EXPLICIT = 0x4, IS_TASKWAIT = 0x10 };
enum { WAIT_FOR_CHILDREN = 5, WAIT_FOR_GROUP = 6, TEST_LOCK = 2, TEST_NESTED_LOCK = 4, TASKWAIT_OVER = 8 };
typedef union { uint64_t value; void *pointer; } tool_data;
typedef void (*function)(void);
typedef function (*lookup)(const char *);
struct tool { int (*initialise)(lookup, int, tool_data *); void (*finalise)(tool_data *); tool_data data; };

struct region {
    uint64_t address, useful;
    uint64_t calls, elapsed, offset; /* these and the file are kept by the thread that opens the region */
    char file[PATH_BYTES];
};

struct record {
    uint64_t origin, state, since; /* nanoseconds; all times but the origin count from it */
    uint64_t released;             /* when the region ended at whose last barrier the thread seems to wait */
    uint64_t stands_in, tasks, span_count, bin_width;
    uint64_t totals[STATES], useful_on_cpu[CPUS], bins[BINS][STATES];
    struct region regions[REGIONS];
    struct { uint64_t end; uint32_t state, region; } spans[SPANS];
};

/* A parallel region that is under way, and what its first thread goes back to. */
struct team {
    const void *address;
    uint64_t began, working, region;
    unsigned size;
    struct record *members[MOST_THREADS];
};

static uint64_t origin, stands_in;
static unsigned threads;
static pid_t process;
static __thread struct {
    struct record *record;
    uint64_t working; /* the state that a wait returns to */
    uint64_t region;  /* index in record->regions; 0 is for those that do not fit, and for none */
    unsigned level;
    struct team *teams[MOST_LEVELS];
} self;

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static void widen_bins(struct record *record) {
    for (int bin = 0; bin < BINS; bin++)
        for (int state = 0; state < STATES; state++)
            record->bins[bin][state] =
                bin < BINS / 2 ? record->bins[2 * bin][state] + record->bins[2 * bin + 1][state] : 0;
    record->bin_width *= 2;
}

/* Book the time until `end` to the current state. */
static void book(struct record *record, uint64_t end) {
    uint64_t state = record->state, length = end - record->since, count = record->span_count;
    record->totals[state] += length;
    if (state == SERIAL || state == WORK || state == TASK) {
        record->useful_on_cpu[(unsigned)sched_getcpu() % CPUS] += length;
        record->regions[self.region].useful += length;
    }
    if (count < SPANS) {
        record->spans[count].end = end;
        record->spans[count].state = (uint32_t)state;
        record->spans[count].region = (uint32_t)self.region;
    }
    record->span_count++;
    while (end >= BINS * record->bin_width) widen_bins(record);
    while (record->since < end) {
        uint64_t bin = record->since / record->bin_width, edge = (bin + 1) * record->bin_width;
        uint64_t reached = edge < end ? edge : end;
        record->bins[bin][state] += reached - record->since;
        record->since = reached;
    }
}

/* LLVM reports the end of a region's last barrier only when the next region wakes the thread. */
static void notice_release(struct record *record) {
    uint64_t released = __atomic_exchange_n(&record->released, 0, __ATOMIC_ACQUIRE);
    if (released && record->state == BARRIER) {
        if (released > record->since) book(record, released);
        record->state = self.working = IDLE;
        self.region = 0;
    }
}

static void enter(uint64_t state) {
    struct record *record = self.record;
    if (!record || record->state == state) return;
    book(record, read_clock(CLOCK_MONOTONIC) - origin);
    record->state = state;
}

static uint64_t region_at(const void *address) {
    struct region *regions = self.record->regions;
    for (uint64_t step = 0; address && step < REGIONS - 1; step++) {
        uint64_t index = 1 + ((uintptr_t)address + step) % (REGIONS - 1);
        if (!regions[index].address) regions[index].address = (uintptr_t)address;
        if (regions[index].address == (uintptr_t)address) return index;
    }
    return 0;
}

static void locate(struct region *region, const void *address) {
    Dl_info symbol;
    struct link_map *object;
    char path[PATH_MAX];
    if (!dladdr1(address, &symbol, (void **)&object, RTLD_DL_LINKMAP)) return;
    region->offset = region->address - object->l_addr;
    if (realpath(*object->l_name ? object->l_name : "/proc/self/exe", path) && strlen(path) < PATH_BYTES)
        strcpy(region->file, path);
}

/* A child must not write to its parent's records. The runtime may start its thread before we hear of it. */
static void notice_fork(void) {
    if (process == getpid()) return;
    process = getpid();
    memset(&self, 0, sizeof self);
    threads = 0;
    origin = read_clock(CLOCK_MONOTONIC);
}

static void on_thread_begin(int kind, tool_data *thread) {
    (void)thread;
    notice_fork();
    unsigned number = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    const char *folder = getenv("CTCC_TRACE_FOLDER");
    char path[PATH_MAX];
    if (!folder || number >= MOST_THREADS) return;
    /* The origin tells apart the programs that one process runs in turn. */
    snprintf(path, sizeof path, "%s/%d-%llu.%u", folder, process, (unsigned long long)origin, number);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return;
    struct record *record = ftruncate(file, sizeof *record)
        ? MAP_FAILED : mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (record == MAP_FAILED) return;
    record->origin = origin;
    record->stands_in = stands_in;
    record->bin_width = FIRST_BIN_NS;
    record->state = number ? IDLE : SERIAL;
    self.record = record;
    enter(self.working = kind == INITIAL_THREAD ? SERIAL : IDLE);
}

static void on_thread_end(tool_data *thread) {
    (void)thread;
    if (self.record) notice_release(self.record);
    enter(IDLE);
}

static void on_parallel_begin(tool_data *task, const void *frame, tool_data *parallel, unsigned size,
                              int flags, const void *address) {
    (void)task, (void)frame, (void)flags;
    unsigned level = self.level++;
    parallel->pointer = NULL;
    if (!self.record || level >= MOST_LEVELS) return;
    if (!self.teams[level] && !(self.teams[level] = calloc(1, sizeof(struct team)))) return;
    struct team *team = parallel->pointer = self.teams[level];
    enter(FORK_JOIN);
    team->address = address;
    team->began = self.record->since;
    team->working = self.working;
    team->region = self.region;
    team->size = size < MOST_THREADS ? size : MOST_THREADS;
}

static void on_parallel_end(tool_data *parallel, tool_data *task, int flags, const void *address) {
    (void)parallel, (void)task, (void)flags, (void)address;
    struct team *team = self.level && --self.level < MOST_LEVELS ? self.teams[self.level] : NULL;
    if (!self.record || !team) return;
    enter(self.working = team->working);
    self.region = team->region;
    for (unsigned index = 1; index < team->size; index++) {
        struct record *member = team->members[index];
        if (member) __atomic_store_n(&member->released, self.record->since, __ATOMIC_RELEASE);
        team->members[index] = NULL;
    }
    struct region *region = &self.record->regions[region_at(team->address)];
    if (!region->calls++ && region->address) locate(region, team->address);
    region->elapsed += self.record->since - team->began;
}

static void on_implicit_task(int endpoint, tool_data *parallel, tool_data *task, unsigned size,
                             unsigned index, int flags) {
    (void)task, (void)size;
    if (!self.record || !(flags & IS_IMPLICIT)) return;
    notice_release(self.record);
    if (endpoint != SCOPE_BEGIN) {
        enter(!index ? FORK_JOIN : self.working == IDLE ? IDLE : BARRIER);
        return;
    }
    struct team *team = parallel ? parallel->pointer : NULL;
    enter(self.working = WORK);
    self.region = team ? region_at(team->address) : 0;
    if (team && index < team->size) team->members[index] = self.record;
}

static void on_wait(int kind, int endpoint, tool_data *parallel, tool_data *task, const void *address) {
    (void)parallel, (void)task, (void)address;
    if (!self.record) return;
    notice_release(self.record);
    int is_for_tasks = kind == WAIT_FOR_CHILDREN || kind == WAIT_FOR_GROUP;
    enter(endpoint != SCOPE_BEGIN ? self.working : is_for_tasks ? TASKWAIT : BARRIER);
}

static void on_task_create(tool_data *parent, const void *frame, tool_data *task, int flags, int depends,
                           const void *address) {
    (void)parent, (void)frame, (void)depends, (void)address;
    task->value = 0;
    if (flags & IS_TASKWAIT) enter(TASKWAIT);
    else if (self.record && flags & IS_EXPLICIT) self.record->tasks++;
}

/* A task that is set aside keeps its state, which may be a wait, until a thread goes back to it. */
static void on_task_schedule(tool_data *prior, int status, tool_data *next) {
    if (status == TASKWAIT_OVER) enter(self.working);
    if (!self.record || !prior || !next) return;
    prior->value = self.record->state << 8 | self.working;
    self.working = next->value ? next->value & 0xff : TASK;
    enter(next->value ? next->value >> 8 : TASK);
}

static void on_acquire(int kind, unsigned hint, unsigned method, uint64_t lock, const void *address) {
    (void)hint, (void)method, (void)lock, (void)address;
    if (kind != TEST_LOCK && kind != TEST_NESTED_LOCK) enter(LOCK);
}

static void on_acquired(int kind, uint64_t lock, const void *address) {
    (void)kind, (void)lock, (void)address;
    enter(self.working);
}

static int initialise(lookup find, int device, tool_data *data) {
    (void)device, (void)data;
    int (*set)(int, function) = (int (*)(int, function))find("ompt_set_callback");
    set(ON_THREAD_BEGIN, (function)on_thread_begin);
    set(ON_THREAD_END, (function)on_thread_end);
    set(ON_PARALLEL_BEGIN, (function)on_parallel_begin);
    set(ON_PARALLEL_END, (function)on_parallel_end);
    set(ON_IMPLICIT_TASK, (function)on_implicit_task);
    set(ON_WAIT, (function)on_wait);
    set(ON_TASK_CREATE, (function)on_task_create);
    set(ON_TASK_SCHEDULE, (function)on_task_schedule);
    set(ON_ACQUIRE, (function)on_acquire);
    set(ON_ACQUIRED, (function)on_acquired);
    set(ON_NESTED_LOCK, (function)on_acquired);
    pthread_atfork(NULL, NULL, notice_fork);
    return 1;
}

static void finalise(tool_data *data) { (void)data; }

struct tool *ompt_start_tool(unsigned version, const char *runtime) {
    (void)version, (void)runtime;
    static struct tool tool = {initialise, finalise, {0}};
    process = getpid();
    /* The runtime starts at the first OpenMP call. What came before it was serial work. */
    origin = read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_THREAD_CPUTIME_ID);
    Dl_info caller;
    stands_in = dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "/libgomp.so");
    /* libgomp's default, where LLVM's is static. The runtime reads its variables after this call. */
    if (stands_in) setenv("OMP_SCHEDULE", "monotonic:dynamic,1", 0);
    return &tool;
}
