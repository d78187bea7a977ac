#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include "sim/base/portable_math.hpp"

namespace latecomer::portable {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>>;
using Normal = boost::math::normal_distribution<double, Policy>;

double rounded(double value) { return static_cast<float>(value); }

}  // namespace

double normal_quantile(double probability) { return rounded(quantile(Normal(), probability)); }
double normal_cdf(double score) { return rounded(cdf(Normal(), score)); }

double student_quantile(double degrees_of_freedom, double probability) {
  return rounded(quantile(boost::math::students_t_distribution<double, Policy>(degrees_of_freedom), probability));
}

double gamma_quantile(double shape, double tail, bool upper) {
  return rounded(upper ? boost::math::gamma_q_inv(shape, tail, Policy())
                       : boost::math::gamma_p_inv(shape, tail, Policy()));
}

double gamma_function(double x) { return rounded(boost::math::tgamma(x, Policy())); }

}  // namespace latecomer::portable
