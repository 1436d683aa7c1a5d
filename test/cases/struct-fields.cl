// Work-items write some fields of a padded struct. The other fields and the padding stay.
//: data particles int 1200 below 200
//: run drift 300 by 20 with particles long:5000000000
//: splits drift slice
typedef struct {
  long place;
  int speed;
  uchar age;
} Particle;

kernel void drift(global Particle *particles, long distance) {
  global Particle *mine = &particles[get_global_id(0)];
  mine->place += distance + mine->speed;
  mine->age++;
}
