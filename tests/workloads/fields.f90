! Random reads of a module's array, and of the second member of a common block.
module grid
  implicit none
  integer, parameter :: n = 2097152
  real(8) :: pressure(n)
contains
  function probe(values) result(total)
    real(8), intent(in) :: values(n)
    real(8) :: total
    integer(8) :: state
    integer :: step
    state = 1
    total = 0
    do step = 1, 20000000
      state = iand(state * 1664525 + 1013904223, 4294967295_8)
      total = total + values(iand(ishft(state, -8), int(n - 1, 8)) + 1) ! hot
    end do
  end function
end module

program fields
  use grid
  implicit none
  real(8) :: scale(16), density(n)
  common /state/ scale, density
  pressure = 1
  density = 2
  scale = 3
  print *, probe(pressure) + probe(density)
end program
