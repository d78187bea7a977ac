#pragma once

/// Functions that give the same bits on every machine. glibc chooses its exp, log and pow by CPU, and they differ in
/// the last place, so nothing that reaches a result may call those. Arithmetic and std::sqrt are exact, and safe.
namespace latecomer::portable {

double exp(double x);
double log(double x);
/// For a base of zero or more.
double pow(double base, double exponent);

// Boost.Math's, rounded to single precision, which drops the digits that depend on the CPU.
double normal_quantile(double probability);
double normal_cdf(double score);
double student_quantile(double degrees_of_freedom, double probability);
/// The value with probability `tail` above it, or below it, at a scale of 1.
double gamma_quantile(double shape, double tail, bool upper);
double gamma_function(double x);

}  // namespace latecomer::portable
