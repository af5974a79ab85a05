//! pragmatist turns a sequential C or C++ project into a small, safe, measured OpenMP patch.

mod analysis;
mod ir;
mod transform;
