// A loop's length and an index's stride depend on the work-item.
//: data cells int 1830 all -1
//: run fill_rows 60 by 5 with cells
//: splits fill_rows
kernel void fill_rows(global int *cells) {
  int row = get_global_id(0);
  for (int i = 0; i <= row; i++) cells[row * (row + 1) / 2 + i] = row - i;
}
