//! isl's scheduler, a variant of Pluto's algorithm.

use super::ast::{integer, name};
use super::{GaveUp, Points, Relation, Result, ffi};
use std::ffi::c_void;

/// Larger skews make tiles too thin to pay.
const LARGEST_COEFFICIENT: i32 = 4;
const LARGEST_SHIFT: i32 = 16;

/// One statement's place along one dimension of a schedule.
#[derive(Debug, PartialEq, Eq)]
pub struct Hyperplane {
    pub statement: String,
    pub indices: Vec<i64>,
    pub parameters: Vec<(String, i64)>,
    pub constant: i64,
}

/// The dimensions of the outermost band of a schedule that respects the dependences and keeps
/// them short. Empty when the schedule does not start with a band.
pub fn outermost_band(instances: &Points, dependences: &Relation) -> Result<Vec<Vec<Hyperplane>>> {
    let context = instances.context;
    let mut band: Vec<Vec<Option<Hyperplane>>> = Vec::new();
    // SAFETY: each call takes the references that it is given and passes null on, except the
    // getters, whose objects are freed here once. `found` outlives the callbacks that receive it.
    unsafe {
        ffi::isl_options_set_schedule_max_coefficient(context.0.as_ptr(), LARGEST_COEFFICIENT);
        ffi::isl_options_set_schedule_max_constant_term(context.0.as_ptr(), LARGEST_SHIFT);
        ffi::isl_options_set_schedule_whole_component(context.0.as_ptr(), 1);
        let wanted = ffi::isl_schedule_constraints_on_domain(instances.copy());
        let wanted = ffi::isl_schedule_constraints_set_validity(wanted, dependences.copy());
        let wanted = ffi::isl_schedule_constraints_set_proximity(wanted, dependences.copy());
        let schedule = ffi::isl_schedule_constraints_compute_schedule(wanted);
        let node = ffi::isl_schedule_node_child(ffi::isl_schedule_get_root(schedule), 0);
        if ffi::isl_schedule_node_get_type(node) == ffi::isl_schedule_node_type_isl_schedule_node_band {
            let members = ffi::isl_schedule_node_band_get_partial_schedule(node);
            for at in 0..ffi::isl_schedule_node_band_n_member(node) {
                let mut found = Vec::new();
                let member = ffi::isl_multi_union_pw_aff_get_union_pw_aff(members, at);
                ffi::isl_union_pw_aff_foreach_pw_aff(member, Some(read_hyperplane), (&raw mut found).cast());
                ffi::isl_union_pw_aff_free(member);
                band.push(found);
            }
            ffi::isl_multi_union_pw_aff_free(members);
        }
        ffi::isl_schedule_node_free(node);
        ffi::isl_schedule_free(schedule);
    }
    context.check()?;
    band.into_iter().map(|member| member.into_iter().collect::<Option<_>>().ok_or(GaveUp)).collect()
}

unsafe extern "C" fn read_hyperplane(function: *mut ffi::isl_pw_aff, found: *mut c_void) -> ffi::isl_stat {
    const INDEX: ffi::isl_dim_type = ffi::isl_dim_type_isl_dim_in;
    const PARAMETER: ffi::isl_dim_type = ffi::isl_dim_type_isl_dim_param;
    // SAFETY: isl hands over `function`; it and its space are freed here once, after their names are
    // copied. `found` is the vector of `outermost_band`.
    unsafe {
        let function = ffi::isl_pw_aff_as_aff(function);
        let space = ffi::isl_aff_get_space(function);
        let coefficient = |kind, at| integer(ffi::isl_aff_get_coefficient_val(function, kind, at));
        let parameter = |at| {
            Some((
                name(ffi::isl_space_get_dim_name(space, PARAMETER, at as u32))?,
                coefficient(PARAMETER, at)?,
            ))
        };
        let read = || {
            Some(Hyperplane {
                statement: name(ffi::isl_space_get_tuple_name(space, INDEX))?,
                indices: (0..ffi::isl_aff_dim(function, INDEX))
                    .map(|at| coefficient(INDEX, at))
                    .collect::<Option<_>>()?,
                parameters: (0..ffi::isl_aff_dim(function, PARAMETER))
                    .map(parameter)
                    .collect::<Option<_>>()?,
                constant: integer(ffi::isl_aff_get_constant_val(function))?,
            })
        };
        (*found.cast::<Vec<Option<Hyperplane>>>()).push(if space.is_null() { None } else { read() });
        ffi::isl_space_free(space);
        ffi::isl_aff_free(function);
    }
    ffi::isl_stat_isl_stat_ok
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isl::Context;

    #[test]
    fn a_stencil_is_skewed_by_time() {
        let context = Context::new().unwrap();
        let instances = Points::parse(&context, "[n] -> { S[t, i] : 0 <= t < n and 0 <= i < n }").unwrap();
        let steps = Relation::parse(&context, "{ S[t, i] -> S[t + 1, j] : i - 1 <= j <= i + 1 }").unwrap();
        let band = outermost_band(&instances, &steps.from(&instances).unwrap().to(&instances).unwrap());
        let rows: Vec<_> = band.unwrap().into_iter().flatten().map(|row| row.indices).collect();
        assert_eq!(rows, [[1, 0], [1, 1]]);
    }
}
