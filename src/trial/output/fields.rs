//! A line of output as words and numbers.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field<'a> {
    pub text: &'a [u8],
    pub numeric: bool,
}

/// Drops white space, since a number of another width moves it. Digits in a name are no number.
pub fn split(line: &[u8]) -> Vec<Field<'_>> {
    let (mut fields, mut rest) = (Vec::new(), line.trim_ascii_start());
    while !rest.is_empty() {
        let number = number_length(rest);
        let sign = usize::from(rest.starts_with(b"-inf") || rest.starts_with(b"-nan"));
        let word = sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let (text, after) = rest.split_at(number.unwrap_or(word.max(1)));
        fields.push(Field { text, numeric: number.is_some() });
        rest = after.trim_ascii_start();
    }
    fields
}

fn number_length(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| text.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    let sign = |at: usize| usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let whole = digits(sign(0));
    let mut end = sign(0) + whole;
    if text.get(end) == Some(&b'.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    } else if whole == 0 || matches!(text.get(end), Some(b'x')) && text[..end] == *b"0" {
        return None;
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + sign(end + 1);
        if digits(exponent) > 0 {
            end = exponent + digits(exponent);
        }
    }
    Some(end)
}

/// A printed number, and the worth of its last digit. An integer has none: it must be exact.
fn value(field: Field) -> Option<(f64, Option<f64>)> {
    let text = str::from_utf8(field.text).ok().filter(|_| field.numeric)?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let unit = 10f64.powf(exponent.parse::<f64>().ok()? - decimals as f64);
    let value: f64 = text.parse().ok()?;
    value.is_finite().then_some((value, text.contains(['.', 'e', 'E']).then_some(unit)))
}

pub fn number(field: Field) -> Option<f64> {
    value(field).map(|(value, _)| value)
}

pub fn real(field: Field) -> Option<f64> {
    value(field).and_then(|(value, unit)| unit.and(Some(value)))
}

/// How far two numbers are apart, and the worth of the finer last digit. `None` unless one is a real.
pub fn distance(a: Field, b: Field) -> Option<(f64, f64)> {
    let ((a, a_unit), (b, b_unit)) = value(a).zip(value(b))?;
    // The factor covers the rounding of decimal fractions.
    Some(((a - b).abs(), a_unit.into_iter().chain(b_unit).reduce(f64::min)? * 1.001))
}

/// Whether two reals are within a relative tolerance, or with `last_digit` one unit in the finer last digit.
pub fn close(a: Field, b: Field, tolerance: f64, last_digit: bool) -> bool {
    let larger = [a, b].into_iter().filter_map(number).fold(0.0, |larger, it| it.abs().max(larger));
    distance(a, b).is_some_and(|(apart, unit)| apart <= tolerance * larger || last_digit && apart <= unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree(a: &str, b: &str) -> bool {
        close(split(a.as_bytes())[0], split(b.as_bytes())[0], 1e-6, true)
    }

    #[test]
    fn splits_numbers_from_names() {
        let fields = split(b" x2=-1.5e-3s, 0x1f .5 7.");
        let numbers: Vec<_> = fields.iter().filter(|field| field.numeric).map(|field| field.text).collect();
        assert_eq!(numbers, [&b"-1.5e-3"[..], b".5", b"7"]);
    }

    #[test]
    fn reals_may_differ_a_little_and_integers_not_at_all() {
        assert!(agree("1234.56789", "1234.56801") && agree("0.12", "0.13") && agree("-0.00", "0.00"));
        assert!(agree("1", "0.999999") && agree("1.25e+10", "1.26e+10"));
        assert!(!agree("0.12", "0.14") && !agree("0.5", "0.5123") && !agree("1.0", "nan"));
        assert!(!agree("1000000001", "1000000002") && !agree("1e999", "1.0"));
    }

    proptest::proptest! {
        #[test]
        fn fields_hold_every_byte_but_white_space(line in "[-+.eEx0-9 a\u{e9}]{0,24}") {
            let joined: Vec<u8> = split(line.as_bytes()).iter().flat_map(|field| field.text).copied().collect();
            proptest::prop_assert_eq!(joined, line.replace(' ', "").into_bytes());
        }
    }
}
