! The Fortran interface to memsample.h, which describes each call. Compile it with the program.
module memsample
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: memsample_phase, memsample_name_range, memsample_pause, memsample_resume

  interface
    function dlsym(handle, name) bind(c)
      import :: c_ptr, c_funptr, c_char
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr) :: dlsym
    end function
  end interface

  abstract interface
    subroutine annotation(request, start, size, name) bind(c)
      import :: c_int, c_ptr, c_size_t, c_char
      integer(c_int), value :: request
      type(c_ptr), value :: start
      integer(c_size_t), value :: size
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
  end interface

contains

  subroutine send(request, start, size, name)
    integer, intent(in) :: request
    type(c_ptr), intent(in) :: start
    integer(c_size_t), intent(in) :: size
    character(*), intent(in) :: name
    type(c_funptr) :: address
    procedure(annotation), pointer :: annotate
    address = dlsym(c_null_ptr, 'memsample_annotate' // c_null_char)
    if (c_associated(address)) then
      call c_f_procpointer(address, annotate)
      call annotate(int(request, c_int), start, size, trim(name) // c_null_char)
    end if
  end subroutine

  ! An empty name ends the phase.
  subroutine memsample_phase(name)
    character(*), intent(in) :: name
    call send(1, c_null_ptr, 0_c_size_t, name)
  end subroutine

  ! As in: call memsample_name_range(c_loc(pool(1)), c_sizeof(pool(1)) * n, 'cells')
  subroutine memsample_name_range(start, bytes, name)
    type(c_ptr), intent(in) :: start
    integer(c_size_t), intent(in) :: bytes
    character(*), intent(in) :: name
    call send(2, start, bytes, name)
  end subroutine

  subroutine memsample_pause()
    call send(3, c_null_ptr, 0_c_size_t, '')
  end subroutine

  subroutine memsample_resume()
    call send(4, c_null_ptr, 0_c_size_t, '')
  end subroutine
end module
