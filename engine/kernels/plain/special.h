/* The derivatives of lgamma, which neither libm nor SLEEF has. */
#ifndef LM_SPECIAL_H
#define LM_SPECIAL_H

double lm_digamma(double x);
double lm_trigamma(double x);

#endif
