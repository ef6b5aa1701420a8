program reduce
  use mpi_f08
  double precision :: mine(100) = 1, total(100)
  call MPI_Init()
  call MPI_Allreduce(mine, total, 100, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  if (total(100) /= 2) stop 1
  call MPI_Finalize()
end program
