// Work-items claim jobs by the value that an atomic returns. Two counters would hand a job out twice.
//: data head int 1 all 0
//: data jobs int 400 index
//: run claim 192 by 16 with head jobs 400
//: whole claim atomic
kernel void claim(global int *head, global int *jobs, int count) {
  for (int job = atomic_add(head, 1); job < count; job = atomic_add(head, 1)) jobs[job] *= 3;
}
