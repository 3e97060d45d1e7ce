! Takes many time steps, each over all of three large arrays. The fix takes all the steps on one block at a time.
program steps
    implicit none
    integer, parameter :: n = 6*1024*1024
    real(8), allocatable :: x(:), v(:), f(:)
    integer :: step, first, last, block

    allocate (x(n), v(n), f(n), source=1.0d0)
    block = merge(512, n, command_argument_count() > 0)
    do first = 1, n, block
        last = first + block - 1
        do step = 1, 40
            v(first:last) = v(first:last) + 0.01d0*f(first:last)
            x(first:last) = x(first:last) + 0.01d0*v(first:last)
        end do
    end do
    print *, x(2)
end program
