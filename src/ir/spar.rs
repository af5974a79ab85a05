//! Reads SPar's attributes: `[[spar::Stage, spar::Input(a, b[3]), spar::Replicate(n)]]`.

use super::{Pragma, is_identifier, split_list};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    ToStream,
    Stage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attributes {
    pub role: Role,
    /// The names in `Input` and `Output`, without their extents.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Empty for `Replicate()`.
    pub replicate: Option<String>,
}

impl Pragma {
    /// `None` for a pragma that is not SPar's.
    pub fn spar_attributes(&self) -> Option<Result<Attributes, String>> {
        self.text.strip_prefix("spar ").map(parse)
    }
}

/// `text` is one or more `[[...]]`. Attributes of other namespaces are passed over.
fn parse(text: &str) -> Result<Attributes, String> {
    let (mut roles, mut inputs, mut outputs, mut replicate) = (Vec::new(), Vec::new(), Vec::new(), None);
    let tight = text
        .replace(" [", "[")
        .replace("[ ", "[")
        .replace(" ]", "]")
        .replace(" ::", "::")
        .replace(":: ", "::");
    for group in tight
        .strip_prefix("[[")
        .and_then(|it| it.strip_suffix("]]"))
        .ok_or("its brackets do not match")?
        .split("]][[")
    {
        let using = group.strip_prefix("using spar").and_then(|rest| rest.trim_start().strip_prefix(':'));
        for attribute in split_list(using.unwrap_or(group)) {
            let Some(attribute) = attribute.strip_prefix("spar::").or(using.map(|_| attribute)) else {
                continue;
            };
            let (name, arguments) = attribute.split_once('(').unwrap_or((attribute, ")"));
            let arguments = arguments
                .strip_suffix(')')
                .ok_or_else(|| format!("`{attribute}` does not end in `)`"))?
                .trim();
            match name.trim() {
                "ToStream" | "Stage" if !arguments.is_empty() => {
                    return Err(format!("`{name}` takes no arguments"));
                }
                "ToStream" => roles.push(Role::ToStream),
                "Stage" => roles.push(Role::Stage),
                "Input" => inputs.extend(variables(arguments)?),
                "Output" => outputs.extend(variables(arguments)?),
                "Replicate" if replicate.is_some() => return Err("`Replicate` is given twice".into()),
                "Replicate"
                    if split_list(arguments).len() > 1
                        || arguments.parse::<f64>().is_ok_and(|n| n < 1.0 || n.fract() != 0.0) =>
                {
                    return Err(format!("`Replicate` takes one count of at least 1, not `{arguments}`"));
                }
                "Replicate" => replicate = Some(arguments.to_owned()),
                other => {
                    return Err(format!(
                        "`spar::{other}` is none of ToStream, Stage, Input, Output and Replicate"
                    ));
                }
            }
        }
    }
    match roles[..] {
        [Role::ToStream] if replicate.is_some() => Err("`Replicate` belongs on a `Stage`".into()),
        [role] => Ok(Attributes { role, inputs, outputs, replicate }),
        _ => Err("expected exactly one of `spar::ToStream` and `spar::Stage`".into()),
    }
}

fn variables(list: &str) -> Result<Vec<String>, String> {
    let name = |item: &str| {
        let name = item.split('[').next().unwrap_or(item).trim().rsplit("::").next().unwrap_or_default();
        is_identifier(name).then(|| name.to_owned()).ok_or_else(|| format!("`{item}` is no variable"))
    };
    split_list(list).into_iter().filter(|_| !list.is_empty()).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_spellings_are_read() {
        let stage = parse(
            "[ [spar::Stage(), gnu::hot, spar :: Input(x[10][10],n)] ] [[using spar: Output(x[2]), Replicate()]]",
        );
        let (inputs, outputs) = (vec!["x".into(), "n".into()], vec!["x".into()]);
        assert_eq!(
            stage,
            Ok(Attributes { role: Role::Stage, inputs, outputs, replicate: Some(String::new()) })
        );
    }

    proptest::proptest! {
        #[test]
        fn whatever_is_accepted_names_its_role(text in r"\[\[(spar::|Stage|Input|Replicate|[(),\[\]x0é ]){0,12}\]\]") {
            proptest::prop_assert!(parse(&text).is_err() || text.contains("Stage"));
        }
    }
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz::soup;

    proptest::proptest! {
        #[test]
        fn what_is_accepted_names_only_variables(
            role in "(spar::Stage, |using spar: ToStream, )?",
            rest in soup("spar::Input( spar::Output( spar::Replicate( spar::Stage Input( using spar : ]][[ [ ] x y ) ) é"),
        ) {
            match parse(&format!("[[{role}{rest}]]")) {
                Ok(found) => assert!(found.inputs.iter().chain(&found.outputs).all(|name| is_identifier(name))),
                Err(why) => assert!(!why.is_empty()),
            }
        }
    }
}
