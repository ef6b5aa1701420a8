// Runs programs that were built as shared libraries, one after another in one launch: LIBRARY BYTES WORK ...
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int at = 1; at + 2 < argc; at += 3) {
        void *library = dlopen(argv[at], RTLD_NOW);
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
