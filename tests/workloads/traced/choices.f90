! Known numbers of accesses for selective traces, and an OpenMP region that keeps two threads busy.
module field
  implicit none
  real(8), volatile :: heat(-5:94)
  integer, volatile :: counts(10, 20)
contains
  subroutine Warm()
    integer :: i
    do i = -5, 94
      heat(i) = i ! warm
    end do
    counts = 1
  end subroutine

  function stir(rounds) result(total)
    integer, intent(in) :: rounds
    integer(8) :: total, state
    integer :: i, j
    total = 0
    !$omp parallel do num_threads(2) private(state, j) reduction(+:total)
    do i = 1, rounds
      state = i
      do j = 1, 200
        state = mod(state * 48271, 2147483647_8)
      end do
      total = total + state * counts(mod(i, 10) + 1, 1)
    end do
  end function
end module

program choices
  use field
  call Warm()
  if (command_argument_count() > 0) print *, stir(600000)
end program
