! Follows a chain of indices that jumps all over its array. The fix numbers the links in their order.
program chain
    implicit none
    integer(8), parameter :: n = 2*1024*1024
    integer(8), allocatable :: next(:)
    integer(8) :: i, at

    allocate (next(0:n - 1))
    do i = 0, n - 1
        next(i) = mod(merge(i + 1, i*1664525 + 1013904223, command_argument_count() > 0), n)
    end do
    at = 0
    do i = 1, 8000001
        at = next(at)
    end do
    print *, at
end program
