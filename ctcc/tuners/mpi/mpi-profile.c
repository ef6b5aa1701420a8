// A preloaded PMPI library. At MPI_Finalize each rank writes what it did into $CTCC_MPI_PROFILE.
//
// It has no mpi.h and links to no MPI, so one build serves every library and is inert in a launcher. On Linux
// each argument of these calls, be it an int, a pointer or a handle, travels in one word, and is passed on
// unread. It stands in for PMPI_X too, which is what the Fortran bindings and other PMPI tools call.
//
// Reading the clock costs a tenth of a short message. So calls are only counted, and of frequent ones a random
// sample is timed and sized, each standing for the calls since the last.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef uintptr_t Word;
typedef void (*Function)(void);

#define MOST_ARGUMENTS 12
#define ALL_SAMPLED 128       // of the first calls of each kind
#define SAMPLE_SECONDS 500e-6 // between samples of one kind, if the gap allows
#define WIDEST_GAP 4096
#define FEWEST_SAMPLES 16 // of the calls so far: one quick call must not open a gap that hides the rest of a run
#define BUCKETS 160 // four to a power of two
#define PEER_SLOTS 4096
#define REQUEST_SLOTS 509
#define TYPE_SLOTS 7
#define REPORTING_RANKS 256 // the first so many write a file, and as many again spread over the rest

// The positions, from 1, of the arguments that describe a message.
typedef struct {
    const char *name;
    int count, type;
    int destination, root; // negative if nothing moves here, and then the type may be anything
    int buffer;            // likewise if this is MPI_IN_PLACE
    int counts_over;       // the communicator, if `count` is an array with an entry for each rank
    int reduces;
} Call;

#define SEND .count = 2, .type = 3, .destination = 4
#define REDUCTION .count = 3, .type = 4, .reduces = 1
#define COLLECTIVE(X, blocking, immediate, arguments, with_request, ...) \
    X(blocking, arguments, __VA_ARGS__) X(immediate, with_request, __VA_ARGS__)
#define CALLS(X) \
    X(Init, 2) X(Init_thread, 4) X(Finalize, 0) X(Op_create, 3) \
    X(Send, 6, SEND) X(Ssend, 6, SEND) X(Bsend, 6, SEND) X(Rsend, 6, SEND) \
    X(Isend, 7, SEND) X(Issend, 7, SEND) X(Ibsend, 7, SEND) X(Irsend, 7, SEND) \
    X(Sendrecv, 12, SEND) X(Sendrecv_replace, 9, SEND) \
    X(Send_init, 7, SEND) X(Recv_init, 7) X(Start, 1) X(Startall, 2) \
    X(Recv, 7) X(Irecv, 7) X(Probe, 4) X(Iprobe, 5) X(Mprobe, 5) X(Mrecv, 5) \
    X(Wait, 2) X(Waitall, 3) X(Waitany, 4) X(Waitsome, 5) X(Test, 3) X(Testall, 4) X(Testany, 5) X(Testsome, 5) \
    X(Put, 8) X(Get, 8) X(Accumulate, 9) X(Win_fence, 2) X(Win_flush, 2) X(Win_lock, 4) X(Win_unlock, 2) \
    X(Neighbor_allgather, 7) X(Neighbor_alltoall, 7) X(Neighbor_alltoallv, 9) X(Alltoallw, 9) \
    X(Barrier, 1) X(Ibarrier, 2) \
    COLLECTIVE(X, Bcast, Ibcast, 5, 6, .count = 2, .type = 3, .root = 4) \
    COLLECTIVE(X, Gather, Igather, 8, 9, .count = 2, .type = 3, .root = 7, .buffer = 1) \
    COLLECTIVE(X, Gatherv, Igatherv, 9, 10, .count = 2, .type = 3, .root = 8, .buffer = 1) \
    COLLECTIVE(X, Scatter, Iscatter, 8, 9, .count = 5, .type = 6, .root = 7, .buffer = 4) \
    COLLECTIVE(X, Scatterv, Iscatterv, 9, 10, .count = 6, .type = 7, .root = 8, .buffer = 5) \
    COLLECTIVE(X, Allgather, Iallgather, 7, 8, .count = 5, .type = 6) \
    COLLECTIVE(X, Allgatherv, Iallgatherv, 8, 9, .count = 5, .type = 7, .counts_over = 8) \
    COLLECTIVE(X, Alltoall, Ialltoall, 7, 8, .count = 5, .type = 6) \
    COLLECTIVE(X, Alltoallv, Ialltoallv, 9, 10, .count = 6, .type = 8, .counts_over = 9) \
    COLLECTIVE(X, Reduce, Ireduce, 7, 8, REDUCTION, .root = 6) \
    COLLECTIVE(X, Allreduce, Iallreduce, 6, 7, REDUCTION) \
    COLLECTIVE(X, Reduce_scatter, Ireduce_scatter, 6, 7, REDUCTION, .counts_over = 6) \
    COLLECTIVE(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, REDUCTION) \
    COLLECTIVE(X, Scan, Iscan, 6, 7, REDUCTION) \
    COLLECTIVE(X, Exscan, Iexscan, 6, 7, REDUCTION)

#define LIST0(F, none) none
#define LIST1(F, none) F(1)
#define LIST2(F, none) LIST1(F, ), F(2)
#define LIST3(F, none) LIST2(F, ), F(3)
#define LIST4(F, none) LIST3(F, ), F(4)
#define LIST5(F, none) LIST4(F, ), F(5)
#define LIST6(F, none) LIST5(F, ), F(6)
#define LIST7(F, none) LIST6(F, ), F(7)
#define LIST8(F, none) LIST7(F, ), F(8)
#define LIST9(F, none) LIST8(F, ), F(9)
#define LIST10(F, none) LIST9(F, ), F(10)
#define LIST12(F, none) LIST10(F, ), F(11), F(12)
#define PARAMETER(i) Word a##i
#define ARGUMENT(i) a##i
#define ELEMENT(i) a[i]
#define PARAMETERS(n) LIST##n(PARAMETER, void)
#define FORWARD(function, n) ((int (*)(PARAMETERS(n)))function)(LIST##n(ARGUMENT, ))
#define ARGUMENT_ARRAY(n) (Word[MOST_ARGUMENTS + 1]){0, LIST##n(ARGUMENT, )}

#define NUMBER(name, ...) name,
enum { CALLS(NUMBER) KINDS };
#define DESCRIBE(call, arguments, ...) {.name = #call, __VA_ARGS__},
static const Call calls[KINDS] = {CALLS(DESCRIBE)};
#define DECLARE(name, n, ...) int PMPI_##name(PARAMETERS(n));
CALLS(DECLARE)
#define ADDRESS(name, ...) (Function)PMPI_##name,
static const Function ours[KINDS] = {CALLS(ADDRESS)};

static Function real[KINDS];  // the library's PMPI_X
static Function entry[KINDS]; // where MPI_X leads: to another tool if there is one, else to our PMPI_X
static struct {
    void *handle;
    int (*type_size)(Word, int *), (*type_name)(Word, char *, int *);
    int (*size)(Word, int *), (*rank)(Word, int *), (*is_inter)(Word, int *);
    Word world, in_place;
    size_t request_bytes;
} mpi;

static __thread __attribute__((tls_model("initial-exec"))) struct {
    int left[KINDS], gap[KINDS];
    double sampled_at[KINDS];
    Word reduced_types[TYPE_SLOTS];
} thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    double calls, seconds, messages[BUCKETS], bytes[BUCKETS];
} tallies[KINDS];
static struct {
    Word request;
    double bytes; // negative for a receive
} persistent[REQUEST_SLOTS];
static char peers[PEER_SLOTS];
static int inexact_reductions;
static double started;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// A library that a program opened for itself, as Python does, is not in the scope of RTLD_NEXT.
static void *privately_loaded_mpi(void)
{
    struct link_map *object = NULL;
    for (dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object); object; object = object->l_next) {
        void *handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        void *found = handle ? dlsym(handle, "MPI_Init") : NULL;
        if (found && found != dlsym(RTLD_DEFAULT, "MPI_Init"))
            return handle;
    }
    return RTLD_NEXT;
}

static void find_mpi(void)
{
    mpi.handle = dlsym(RTLD_NEXT, "MPI_Init") ? RTLD_NEXT : privately_loaded_mpi();
    mpi.type_size = dlsym(mpi.handle, "PMPI_Type_size");
    mpi.type_name = dlsym(mpi.handle, "PMPI_Type_get_name");
    mpi.size = dlsym(mpi.handle, "PMPI_Comm_size");
    mpi.rank = dlsym(mpi.handle, "PMPI_Comm_rank");
    mpi.is_inter = dlsym(mpi.handle, "PMPI_Comm_test_inter");
    // The program's own copy of this object, if it has one, is the one in use.
    void *world = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world");
    if (world || (world = dlsym(mpi.handle, "ompi_mpi_comm_world")))
        mpi.world = (Word)world, mpi.in_place = 1, mpi.request_bytes = sizeof(void *);
    else if (dlsym(mpi.handle, "MPIR_Dup_fn"))
        mpi.world = 0x44000000, mpi.in_place = -1, mpi.request_bytes = sizeof(int);
    else if (dlsym(mpi.handle, "PMPI_Abi_get_version")) // the standard ABI of MPI 5.0, as from mpicc_abi
        mpi.world = 0x101, mpi.in_place = 1, mpi.request_bytes = sizeof(void *);
    for (int kind = 0; kind < KINDS; kind++) {
        char name[40];
        snprintf(name, sizeof name, "PMPI_%s", calls[kind].name);
        Function outer = (Function)dlsym(mpi.handle, name + 1);
        real[kind] = (Function)dlsym(mpi.handle, name);
        entry[kind] = outer == real[kind] && mpi.world ? ours[kind] : outer;
    }
    dlerror();
}

static int call(Function function, const Word *a)
{
    return function ? ((int (*)(PARAMETERS(12)))function)(LIST12(ELEMENT, )) : -1;
}

static void find_mpi_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_mpi);
}

// For one peer; negative if this rank cannot tell.
static double message_bytes(const Call *call, const Word *a)
{
    if (!call->count || (int)a[call->destination] < 0 || (int)a[call->root] < 0 || a[call->buffer] == mpi.in_place)
        return -1;
    double count = (int)a[call->count];
    if (call->counts_over) {
        int ranks, is_inter, senders = 0;
        if (mpi.is_inter(a[call->counts_over], &is_inter) || is_inter || mpi.size(a[call->counts_over], &ranks))
            return -1;
        count = 0;
        for (const int *each = (const int *)a[call->count]; ranks--; each++)
            count += *each, senders += *each > 0;
        count /= senders ? senders : 1;
    }
    int size = 0;
    return count > 0 && mpi.type_size(a[call->type], &size) ? -1 : count * size;
}

static void note_reduced_type(Word type)
{
    char name[256];
    int length;
    thread.reduced_types[type % TYPE_SLOTS] = type;
    if (mpi.type_name(type, name, &length) || strncmp(name, "MPI_", 4) || strstr(name, "FLOAT") ||
        strstr(name, "DOUBLE") || strstr(name, "REAL") || strstr(name, "COMPLEX"))
        inexact_reductions = 1;
}

static void tally_message(int kind, double bytes, int weight)
{
    if (bytes < 0)
        return;
    uint64_t size = bytes < 4 ? 4 : bytes;
    int octave = 63 - __builtin_clzll(size), bucket = 4 * octave + (size >> (octave - 2) & 3);
    bucket = bucket < BUCKETS ? bucket : BUCKETS - 1;
    tallies[kind].messages[bucket] += weight;
    tallies[kind].bytes[bucket] += weight * bytes;
}

static Word request_at(Word address, int index)
{
    return mpi.request_bytes == sizeof(int) ? ((const unsigned *)address)[index] : ((const Word *)address)[index];
}

static void tally_arguments(int kind, const Word *a, double bytes, int weight)
{
    if (calls[kind].destination && bytes >= 0)
        peers[(int)a[calls[kind].destination] % PEER_SLOTS] = 1;
    if (kind == Send_init || kind == Recv_init) {
        Word request = request_at(a[7], 0);
        persistent[request % REQUEST_SLOTS].request = request;
        persistent[request % REQUEST_SLOTS].bytes = bytes;
    } else if (kind == Start || kind == Startall) {
        for (int index = 0; index < (kind == Start ? 1 : (int)a[1]); index++) {
            Word request = request_at(a[kind == Start ? 1 : 2], index);
            if (persistent[request % REQUEST_SLOTS].request == request)
                tally_message(kind, persistent[request % REQUEST_SLOTS].bytes, weight);
        }
    } else {
        tally_message(kind, bytes, weight);
    }
}

// Random, so that it cannot fall into step with a loop.
static int next_gap(int kind, int gap, double seconds)
{
    static uint64_t state;
    if (tallies[kind].calls < ALL_SAMPLED || kind == Send_init || kind == Recv_init)
        return 1;
    double timely = gap * SAMPLE_SECONDS / (seconds + 1e-9), fair = tallies[kind].calls / FEWEST_SAMPLES;
    double wanted = timely < fair ? timely : fair;
    int mean = wanted < 1 ? 1 : wanted < WIDEST_GAP / 2 ? wanted : WIDEST_GAP / 2;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return 1 + (state >> 33) % (2 * mean - 1);
}

static void write_tallies(FILE *file)
{
    for (int kind = Op_create, written = 0; kind < KINDS; kind++) {
        double count = tallies[kind].calls + thread.gap[kind] - thread.left[kind];
        if (!count)
            continue;
        // Whole numbers only: the program may have set a locale with a decimal comma.
        fprintf(file, "%s\"%s\":{\"calls\":%.0f,\"nanoseconds\":%.0f,\"sizes\":[", written++ ? "," : "",
                calls[kind].name, count, 1e9 * tallies[kind].seconds);
        for (int bucket = 0, listed = 0; bucket < BUCKETS; bucket++)
            if (tallies[kind].messages[bucket])
                fprintf(file, "%s[%d,%.0f,%.0f]", listed++ ? "," : "", bucket, tallies[kind].messages[bucket],
                        tallies[kind].bytes[bucket]);
        fputs("]}", file);
    }
}

// A line of JSON, the host, the library's file, and then what the library says of itself.
static void write_report(void)
{
    static char version[8192 + 1];
    const char *folder = getenv("CTCC_MPI_PROFILE");
    int (*get_version)(char *, int *) = dlsym(mpi.handle, "PMPI_Get_library_version");
    int rank, ranks, length, peer_count = 0;
    double seconds = now() - started;
    if (!folder || !started || !get_version || mpi.rank(mpi.world, &rank) || mpi.size(mpi.world, &ranks))
        return;
    if (rank >= REPORTING_RANKS && rank % (ranks / REPORTING_RANKS | 1))
        return;
    char host[256] = "", path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    Dl_info library = {.dli_fname = ""};
    dladdr(get_version, &library);
    get_version(version, &length);
    for (int slot = 0; slot < PEER_SLOTS; slot++)
        peer_count += peers[slot];
    snprintf(path, sizeof path, "%s/%d.%d", folder, rank, (int)getpid());
    FILE *file = fopen(path, "w");
    if (!file)
        return;
    fprintf(file, "{\"rank\":%d,\"ranks\":%d,\"cpus\":%ld,\"nanoseconds\":%.0f,\"peers\":%d,", rank, ranks,
            sysconf(_SC_NPROCESSORS_ONLN), 1e9 * seconds, peer_count);
    fprintf(file, "\"inexact_reductions\":%s,\"calls\":{", inexact_reductions ? "true" : "false");
    write_tallies(file);
    fprintf(file, "}}\n%s\n%s\n%s", host, library.dli_fname, version);
    fclose(file);
}

static __attribute__((noinline)) int sample(int kind, const Word *a)
{
    find_mpi_once();
    if (!mpi.world || kind == Finalize) {
        if (mpi.world)
            write_report();
        thread.left[kind] = 0;
        return call(real[kind], a);
    }
    int weight = thread.gap[kind] - thread.left[kind];
    thread.gap[kind] = thread.left[kind] = 0;
    double before = now();
    int error = call(real[kind], a);
    double after = now();
    if (kind == Init || kind == Init_thread)
        started = after;
    // Only now are the arguments known to be valid.
    double bytes = error ? -1 : message_bytes(&calls[kind], a);
    if (calls[kind].reduces && bytes > 0 && thread.reduced_types[a[4] % TYPE_SLOTS] != a[4])
        note_reduced_type(a[4]);
    pthread_mutex_lock(&lock);
    tallies[kind].calls += weight;
    // One stall must not be taken for typical of calls that cannot have had the time for it.
    double skipped = (weight - 1) * (after - before), most = 2 * (before - thread.sampled_at[kind]);
    tallies[kind].seconds += after - before + (skipped < most ? skipped : most);
    if (!error)
        tally_arguments(kind, a, bytes, weight);
    thread.gap[kind] = thread.left[kind] = next_gap(kind, weight, after - thread.sampled_at[kind]);
    pthread_mutex_unlock(&lock);
    thread.sampled_at[kind] = after;
    return error;
}

static __attribute__((noinline)) int first_entry(int kind, const Word *a)
{
    find_mpi_once();
    return call(entry[kind], a);
}

// No type that is reduced may slip between the samples.
static inline int is_routine(int kind, const Word *a)
{
    return __builtin_expect(--thread.left[kind] > 0, 1) &&
           (!calls[kind].reduces || thread.reduced_types[a[4] % TYPE_SLOTS] == a[4]);
}

// The slow paths have functions of their own, so that the fast ones end in a jump and need no frame.
#define SLOW_PATH(path, name, n) \
    static __attribute__((noinline)) int path##_##name(PARAMETERS(n)) { return path(name, ARGUMENT_ARRAY(n)); }
#define COUNTED(name, n) (is_routine(name, ARGUMENT_ARRAY(n)) ? FORWARD(real[name], n) : FORWARD(sample_##name, n))
#define WRAP(name, n, ...) \
    SLOW_PATH(sample, name, n) \
    SLOW_PATH(first_entry, name, n) \
    int PMPI_##name(PARAMETERS(n)) { return COUNTED(name, n); } \
    int MPI_##name(PARAMETERS(n)) \
    { \
        if (__builtin_expect(entry[name] == ours[name], 1)) \
            return COUNTED(name, n); \
        return entry[name] ? FORWARD(entry[name], n) : FORWARD(first_entry_##name, n); \
    }
CALLS(WRAP)
