//! The folders of `-I` that hold a header library, whose code is summarised and not tuned.

use super::root::is_wide;
use super::{Language, Project, Unit};
use std::path::Path;

/// Where projects keep copies of other people's code.
const COPIES: &str =
    "third_party thirdparty third-party 3rdparty extern external vendor deps _deps subprojects";

impl Project {
    /// As the unit's line spells them. C has no header libraries of this kind.
    pub fn vendor_folders(&self, unit: &Unit) -> Vec<String> {
        let flags = unit.compile_line().flags;
        let named = flags.iter().enumerate().filter_map(|(at, flag)| match flag.strip_prefix("-I")? {
            "" => flags.get(at + 1).cloned(),
            joined => Some(joined.to_owned()),
        });
        let is_a_vendor_s =
            |name: &String| unit.directory.join(name).canonicalize().is_ok_and(|it| self.is_foreign(&it));
        named.filter(|_| unit.language == Some(Language::Cpp)).filter(is_a_vendor_s).collect()
    }

    fn is_foreign(&self, folder: &Path) -> bool {
        // The root may be the project's `src`, beside its `include`.
        let is_beside = self.root.parent().is_some_and(|top| !is_wide(top) && folder.starts_with(top));
        let is_installed =
            ["/usr", "/opt"].iter().any(|top| folder.starts_with(top)) && self.root.parent().is_none();
        let is_a_copy =
            || self.relative(folder).iter().any(|part| COPIES.split(' ').any(|name| part == name));
        let home = folder.parent().filter(|_| folder.ends_with("include")).unwrap_or(folder);
        (!self.holds(folder) && !is_beside || is_installed || self.excludes(folder) || is_a_copy())
            && !self.units.iter().any(|unit| unit.source.starts_with(home))
    }
}
