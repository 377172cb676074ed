! Cuts the section out of the parent array p, which the including block declares.
call c_f_pointer(c_loc(arenas(guard_bytes(side) + 1, side)), p, c%sections(side)%parent)
#define T(d) lo(d):hi(d):step(d)
select case (c%sections(side)%rank)
case (1); call next(p(T(1), 1, 1, 1, 1, 1, 1), first)
case (2); call next(p(T(1), T(2), 1, 1, 1, 1, 1), first)
case (3); call next(p(T(1), T(2), T(3), 1, 1, 1, 1), first)
case (4); call next(p(T(1), T(2), T(3), T(4), 1, 1, 1), first)
case (5); call next(p(T(1), T(2), T(3), T(4), T(5), 1, 1), first)
case (6); call next(p(T(1), T(2), T(3), T(4), T(5), T(6), 1), first)
case (7); call next(p(T(1), T(2), T(3), T(4), T(5), T(6), T(7)), first)
end select
