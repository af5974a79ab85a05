#ifndef LENS_H
#define LENS_H

#define RINGS 1600 /* samples along the lens's radius */
#define SIDE 96    /* pixels along the image's edge */

/* Fills the phase error of each ring, in radians. */
void polish(double *phase);

/* Fills the brightness of each pixel in the focal plane. */
void focus(const double *phase, double *image);

double total_light(const double *image);
double peak(const double *image);

#endif
