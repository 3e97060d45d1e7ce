/* Each collective with arrays of counts once, on three ranks. Rank r's part is r + 1 ints. With -DLARGE, the calls are
 * those with large counts. */
#include <mpi.h>
#include <stddef.h>

#ifdef LARGE
#define CALL(name) name##_c
typedef MPI_Count Count;
typedef MPI_Aint Place;
#else
#define CALL(name) name
typedef int Count;
typedef int Place;
#endif

static int mine[64];
static int all[64];

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const MPI_Comm world = MPI_COMM_WORLD;
    const Count own = rank + 1;
    const Count parts[] = {1, 2, 3};
    const Count owns[] = {own, own, own};
    const Place places[] = {0, 8, 16};
    const Place byte_places[] = {0, 32, 64};

    CALL(MPI_Gatherv)(rank == 1 ? MPI_IN_PLACE : mine, own, MPI_INT, all, parts, places, MPI_INT, 1, world);
    CALL(MPI_Scatterv)(all, parts, places, MPI_INT, rank == 1 ? MPI_IN_PLACE : mine, own, MPI_INT, 1, world);
    CALL(MPI_Allgatherv)(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, parts, places, MPI_INT, world);
    CALL(MPI_Reduce_scatter)(all, mine, parts, MPI_INT, MPI_SUM, world);
    CALL(MPI_Alltoallv)(mine, owns, places, MPI_INT, all, parts, places, MPI_INT, world);

    /* Rank p gets a char, a short or a double for each of the sender's count. */
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    CALL(MPI_Alltoallw)(mine, owns, byte_places, types, all, parts, byte_places, own_types, world);

    const Count pairs[] = {rank + 1, rank + 2, rank + 3};
    MPI_Request request = MPI_REQUEST_NULL;
    CALL(MPI_Ialltoallv)(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, all, pairs, places, MPI_INT, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (rank == 0) {
        CALL(MPI_Send)(mine, 5, MPI_INT, 2, 0, world);
    } else if (rank == 2) {
        CALL(MPI_Recv)(all, 64, MPI_INT, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE);
    }
#ifdef LARGE
    /* No memory is needed for more than 2^32 elements of a type whose extent is 0, if they go to oneself alone. */
    MPI_Datatype in_one_place = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_CHAR, 0, 0, &in_one_place);
    MPI_Type_commit(&in_one_place);
    MPI_Bcast_c(mine, 5000000000, in_one_place, 0, MPI_COMM_SELF);
#endif
    MPI_Finalize();
    return 0;
}
