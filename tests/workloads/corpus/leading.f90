! Scales the rows of a small matrix whose leading dimension is a power of two. The fix pads it.
program leading
    implicit none
    integer, parameter :: rows = 128, columns = 200
    real(8), allocatable :: matrix(:, :)
    integer :: pass, row

    allocate (matrix(merge(520, 512, command_argument_count() > 0), columns), source=1.0d0)
    do pass = 1, 5000
        do row = 1, rows
            call shift(matrix(row, :))
        end do
    end do
    print *, matrix(2, 2)
contains
    subroutine shift(line)
        real(8), intent(inout) :: line(:)
        line = line + 1
    end subroutine
end program
