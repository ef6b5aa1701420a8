// Runs programs that were built as shared libraries, one after another in one launch: LIBRARY BYTES WORK ...
// One whose name ends in .direct.so calls MPI past any preloaded tool, so that a tool's cost can be timed
// within a launch. For that, this file needs -fPIC: it must not hold its own copies of MPI's objects.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int at = 1; at + 2 < argc; at += 3) {
        void *library = dlopen(argv[at], RTLD_NOW | (strstr(argv[at], ".direct.so") ? RTLD_DEEPBIND : 0));
        int (*program)(int, char **) = library ? dlsym(library, "main") : NULL;
        if (!program) {
            fprintf(stderr, "%s\n", dlerror());
            MPI_Abort(MPI_COMM_WORLD, 2);
        }
        program(3, argv + at);
    }
    MPI_Finalize();
    return 0;
}
