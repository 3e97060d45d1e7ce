! Updates one component of an array of large derived types. The fix keeps it in an array of its own.
program cells
    implicit none
    integer, parameter :: n = 200000
    type cell
        real(8) :: heat
        real(8) :: species(23)
    end type
    type(cell), allocatable :: mesh(:)
    real(8), allocatable :: heat(:)
    integer :: pass, i

    allocate (mesh(n), source=cell(0, 0))
    allocate (heat(n), source=0.0d0)
    do pass = 1, 500
        if (command_argument_count() > 0) then
            heat = heat + pass
        else
            do i = 1, n
                mesh(i)%heat = mesh(i)%heat + pass
            end do
        end if
    end do
    print *, heat(2) + mesh(2)%heat
end program
