! A loop with two collectives in each iteration, for two ranks. Rank 1 does other work.
program job
  implicit none
  include 'mpif.h'
  integer, parameter :: cells = 1200000
  real(8), save :: grid(cells)
  real(8) :: part, whole, total
  integer :: rank, iteration, cell, sizes(2), sent(3), got(4), error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  grid = 1
  total = 0
  do iteration = 1, 300
    part = 0
    if (rank == 1) then
      do cell = 1, cells
        part = part + sqrt(grid(cell))
      end do
    else
      do cell = 1, cells
        part = part + grid(cell)
      end do
    end if
    call MPI_Allreduce(part, whole, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    total = total + whole
  end do
  sent = rank
  sizes = rank + 1
  call MPI_Alltoallv(sent, [1, 2], [0, 1], MPI_INTEGER, got, sizes, [0, 2], MPI_INTEGER, MPI_COMM_WORLD, error)
  if (rank == 0) print '(f0.0)', total
  call MPI_Finalize(error)
end program
