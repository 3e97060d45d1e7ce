! Forces among a few bodies, bound by square roots and divisions.
program bodies
    implicit none
    integer, parameter :: n = 500
    real(8) :: place(3, n), pull(3), apart(3)
    integer :: step, i, j

    call random_number(place)
    do step = 1, 120
        do i = 1, n
            pull = 0
            do j = 1, n
                apart = place(:, j) - place(:, i)
                pull = pull + apart/sqrt(sum(apart**2) + 0.01d0)**3
            end do
            place(:, i) = place(:, i) + 1d-9*pull
        end do
    end do
    print *, place(1, 1) < 2
end program
