//! Writes the changes in code that a loop reaches, and the helpers that those need at the start of their files.

use super::Edit;
use super::layout::Layout;
use super::parts::Parts;
use crate::facts::{LoopFacts, Plan, Retouch, RetouchKind};
use crate::ir::{Outline, Type};
use itertools::Itertools;
use std::ops::Range;
use std::path::Path;

/// SplitMix64, by Steele, Lea and Flood. An odd state with an even step is never zero.
const STREAMS: &str = r#"#ifndef FROM_STREAM
/* In some loops each iteration draws from a stream of its own. The numbers differ from those of
   the sequential program, but not with the count of threads. Elsewhere the state is zero. */
extern __thread unsigned long iteration_stream;
__attribute__((weak)) __thread unsigned long iteration_stream;
extern int seed_by_rand(void) __asm__("rand");
extern long seed_by_lrand48(void) __asm__("lrand48");
static __inline__ unsigned long stream_mixed(unsigned long bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
    return bits ^ bits >> 31;
}
#define STREAM_BITS(count) (stream_mixed(iteration_stream += 0x3c6ef372fe94f82aUL) >> (64 - (count)))
#define FROM_STREAM(draw) (iteration_stream ? (__typeof__(draw))STREAM_BITS(31) : (draw))
#define REAL_FROM_STREAM(draw) (iteration_stream ? (double)STREAM_BITS(48) / 281474976710656.0 : (draw))
#endif
"#;

/// The library's name for this type.
fn log_gamma(ty: Type) -> &'static str {
    match ty {
        Type::Float { bits: 32 } => "lgammaf",
        Type::Float { bits: 64 } => "lgamma",
        _ => "lgammal",
    }
}

fn helper(kind: RetouchKind) -> Option<String> {
    match kind {
        RetouchKind::Draw(_) => Some(STREAMS.to_owned()),
        RetouchKind::LogGamma(ty) => {
            let (name, ty) = (log_gamma(ty), super::c::name_of(ty));
            let guard = format!("HAVE_UNSIGNED_{}", name.to_uppercase());
            Some(format!(
                "#ifndef {guard}\n#define {guard}\n\
                /* Threads may call this at once, since it leaves the global sign alone. */\n\
                extern {ty} signed_{name}({ty}, int *) __asm__(\"{name}_r\");\n\
                static __inline__ {ty} unsigned_{name}({ty} x) {{ int sign; return signed_{name}(x, &sign); }}\n\
                #endif\n"
            ))
        }
        RetouchKind::Exhaustion => None,
    }
}

fn replacement(Retouch { bytes, kind, .. }: &Retouch, source: &[u8]) -> (Range<usize>, Vec<u8>) {
    match kind {
        RetouchKind::Draw(ty) => {
            let name: &[u8] = if ty.is_floating() { b"REAL_FROM_STREAM(" } else { b"FROM_STREAM(" };
            (bytes.clone(), [name, source.get(bytes.clone()).unwrap_or_default(), b")"].concat())
        }
        RetouchKind::LogGamma(ty) => (bytes.clone(), format!("unsigned_{}", log_gamma(*ty)).into()),
        RetouchKind::Exhaustion => (
            bytes.start..bytes.start,
            Layout::directive_before(source, bytes.start, "critical(out_of_memory)"),
        ),
    }
}

fn is_in_the_loop(facts: &LoopFacts, retouch: &Retouch) -> bool {
    retouch.file == facts.location.file && facts.location.bytes.contains(&retouch.bytes.start)
}

impl Parts<'_> {
    pub fn retouch_the_loop(&mut self, facts: &LoopFacts, plan: &Plan) {
        let own = plan.retouches.iter().filter(|it| is_in_the_loop(facts, it));
        self.edits.extend(own.map(|it| replacement(it, self.source)));
    }

    /// Gives what each iteration must begin with.
    pub fn open_streams(&mut self, index: &str) -> String {
        let seed = self.fresh("streams", "seed");
        let [high, low, index] =
            ["seed_by_rand()", "seed_by_lrand48()", index].map(|it| self.cast("unsigned long", it));
        self.before.push(format!("const unsigned long {seed} = stream_mixed({high} << 32 | {low});"));
        self.thread_end.push("iteration_stream = 0;".to_owned());
        format!("iteration_stream = stream_mixed({seed} + {index}) | 1;")
    }
}

/// Two loops that reach the same code ask for the same edits.
pub fn elsewhere<'a>(facts: &LoopFacts, plan: &Plan, source_of: &dyn Fn(&Path) -> &'a [u8]) -> Vec<Edit> {
    let needed = plan.retouches.iter().filter_map(|it| Some((&it.file, helper(it.kind)?)));
    let for_the_loop = plan.streams.iter().map(|_| (&facts.location.file, STREAMS.to_owned()));
    let helpers =
        needed.chain(for_the_loop).unique().map(|(file, text)| helper_for(file, &text, source_of(file)));
    let others = plan.retouches.iter().filter(|it| !is_in_the_loop(facts, it)).map(|it| {
        let (bytes, text) = replacement(it, source_of(&it.file));
        Edit { file: it.file.clone(), bytes, text }
    });
    helpers.chain(others).collect()
}

/// Before the file's first line of code.
pub fn helper_for(file: &Path, text: &str, source: &[u8]) -> Edit {
    let start = Outline::of(source).lines.first().map_or(0, |it| it.bytes.start);
    let Layout { newline, line_start, .. } = Layout::around(source, &(start..start));
    let own_line = if line_start.is_some() { "" } else { newline };
    let at = line_start.unwrap_or(start);
    let text = format!("{own_line}{}{newline}", text.replace('\n', newline));
    Edit { file: file.to_owned(), bytes: at..at, text: text.into() }
}
