! A relaxation whose inner loop runs over the last index. The fix swaps the loops.
program relax
    implicit none
    integer, parameter :: side = 2500
    real(8), allocatable :: field(:, :)
    integer :: pass

    allocate (field(side, side), source=1.0d0)
    do pass = 1, 14
        if (command_argument_count() > 0) then
            call down_columns(field, side)
        else
            call along_rows(field, side)
        end if
    end do
    print *, field(2, 2)
contains
    subroutine along_rows(a, n)
        integer, intent(in) :: n
        real(8), intent(inout) :: a(n, n)
        integer :: i, j
        do i = 1, n
            do j = 1, n
                a(i, j) = 0.5d0*a(i, j) + 1
            end do
        end do
    end subroutine

    subroutine down_columns(a, n)
        integer, intent(in) :: n
        real(8), intent(inout) :: a(n, n)
        integer :: i, j
        do j = 1, n
            do i = 1, n
                a(i, j) = 0.5d0*a(i, j) + 1
            end do
        end do
    end subroutine
end program
