! Large blocks, held in each way that Fortran has. A comment gives the label that the line's block should get.
module model
  implicit none
  type body
    real(8) :: position(3), mass
  end type
  type mesh
    integer :: level
    real(4), allocatable :: areas(:)
  end type
  real(8), allocatable :: field(:, :)
contains
  subroutine build(grid, n)
    type(mesh), intent(inout) :: grid
    integer, intent(in) :: n
    allocate(grid%areas(20001 * n)) ! real(kind=4)[20001] grid%areas
    call random_number(grid%areas)
  end subroutine

  subroutine work(n)
    integer, intent(in) :: n
    type(body), allocatable :: bodies(:)
    real(8), allocatable :: scratch(:)
    allocate(bodies(10002 * n)) ! body[10002] bodies
    allocate(scratch(10003 * n)) ! real(kind=8)[10003] scratch
    allocate(field(100 * n, 104)) ! real(kind=8)[10400] model::field
    call random_number(bodies(n)%position)
    call random_number(scratch)
    call random_number(field)
  end subroutine
end module

program holders
  use model
  implicit none
  type(mesh) :: grid
  real(8), allocatable :: totals(:)
  integer :: n
  n = command_argument_count() + 1
  call build(grid, n)
  call work(n)
  allocate(totals(10005 * n)) ! real(kind=8)[10005] totals
  call random_number(totals)
end program
