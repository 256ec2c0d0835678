// Runs a dense layer through the C++ wrapper.
#include <iostream>
#include <tilesmith.hpp>
#include <vector>

int main() try {
  const std::vector<float> weights(16 * 32, 0.5F);
  const std::vector<float> bias(16, 1);
  const std::vector<float> x(4 * 32, 2);
  std::vector<float> out(4 * 16);

  const ts::Context context(1);
  const ts::Plan plan(context, "gemm m=4 n=16 k=32 trans=nt const=b bias=n act=relu", weights.data(),
                      bias.data());
  plan.run(context, x.data(), out.data());
  std::cout << out.back() << ", by " << plan.kernel() << '\n';
  return 0;
} catch (const ts::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
