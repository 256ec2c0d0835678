/* darknet_forward CFG PASSES OUTPUTS: runs a network with seeded weights through libdarknet. It prints the
 * fastest pass's seconds, and writes the outputs of its [yolo] layers as floats. */
#include <darknet.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  srand(1);
  network* net = parse_network_cfg(argv[1]);
  set_batch_network(net, 1);
  for (int i = 0; i < net->n; ++i) {
    for (int filter = 0; net->layers[i].batch_normalize && filter < net->layers[i].n; ++filter)
      net->layers[i].rolling_variance[filter] = 1;
  }
  float* image = calloc(net->inputs, sizeof(float));
  for (int i = 0; i < net->inputs; ++i) image[i] = rand_uniform(0, 1);

  double fastest = 1e9;
  for (long pass = strtol(argv[2], NULL, 10); pass > 0; --pass) {
    const double start = what_time_is_it_now();
    network_predict(net, image);
    const double seconds = what_time_is_it_now() - start;
    if (seconds < fastest) fastest = seconds;
  }
  printf("%f\n", fastest);
  free(image);

  FILE* outputs = fopen(argv[3], "wb");
  if (outputs == NULL) return 1;
  for (int i = 0; i < net->n; ++i) {
    if (net->layers[i].type == YOLO)
      fwrite(net->layers[i].output, sizeof(float), net->layers[i].outputs, outputs);
  }
  return fclose(outputs) != 0;
}
