// Saved with a byte order mark and CRLF, and with Latin-1 here: café.
//: data squares int 64 undefined
//: run square 64 by 4 with squares
//: splits square slice
#define SQUARE(x) \
  ((x) * (x))
kernel void square(global int *squares) { squares[get_global_id(0)] = SQUARE(get_global_id(0)); }
