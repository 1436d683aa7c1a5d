// A private array picks the buffer. The buffers that it does not hold keep their own footprints.
//: data red int 768 all 1
//: data green int 768 all 2
//: data done char 768 all 0
//: run spread_out 768 by 16 with red green done
//: splits spread_out slice
kernel void spread_out(global int *red, global int *green, global char *done) {
  global int *planes[] = {red, green, red};
  const int at = get_global_id(0);
  for (int i = 0; i < 3; i++) planes[i][at] += at * (i + 1);
  done[at] = 1;
}
