! A module's allocatable of a derived type, a local one walked against the grain, and two threads on one line.
module model
  implicit none
  type atom
    real(8) :: place(3)
    real(8) :: charge
    real(8) :: spare(12)
  end type
  type(atom), allocatable :: atoms(:)
  integer(8), volatile :: tallies(8)
contains
  function total_charge() result(total)
    real(8) :: total
    integer :: i
    total = 0
    do i = 1, size(atoms)
      total = total + atoms(i)%charge
    end do
  end function
end module

program arrays
  use model
  use memsample
  implicit none
  real(8), allocatable :: plane(:, :)
  real(8) :: total
  integer :: i, j, round
  allocate(atoms(500000)) ! atoms
  allocate(plane(2500, 2500)) ! plane
  atoms%charge = 1
  plane = 1
  total = 0
  call memsample_phase('charges')
  do round = 1, 150
    total = total + total_charge()
    atoms(round)%charge = 2
  end do
  call memsample_phase('plane')
  do round = 1, 12
    do i = 1, 2500
      do j = 1, 2500
        total = total + plane(i, j)
      end do
    end do
  end do
  call memsample_phase('tallies')
  !$omp parallel do num_threads(2) private(j)
  do i = 1, 2
    do j = 1, 15000000
      !$omp atomic
      tallies(i) = tallies(i) + 1
    end do
  end do
  print *, total
end program
