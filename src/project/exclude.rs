//! The paths of `--exclude`, as patterns from the root.

use super::Project;
use globset::{Glob, GlobBuilder, GlobSet};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub fn glob(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build()
}

impl Project {
    /// Gives back the paths that match nothing.
    pub fn exclude<'p>(&mut self, paths: &'p [String]) -> Result<Vec<&'p str>, globset::Error> {
        let (mut globs, mut unmatched) = (Vec::new(), Vec::new());
        for path in paths {
            let own = [glob(path)?, glob(&self.resolved_pattern(path))?];
            if !self.root.join(path).exists() && !self.has_a_match(&GlobSet::new(&own)?) {
                unmatched.push(path.as_str());
            }
            globs.extend(own);
        }
        self.excluded = GlobSet::new(globs)?;
        Ok(unmatched)
    }

    /// Files are known by their true paths, so the part of the pattern that exists is made one too.
    fn resolved_pattern(&self, pattern: &str) -> String {
        let whole = self.root.join(pattern);
        let split =
            |start: &Path| Some((start.canonicalize().ok()?, whole.strip_prefix(start).ok()?.to_owned()));
        let (start, rest): (PathBuf, PathBuf) = whole.ancestors().find_map(split).unwrap_or_default();
        let parts =
            [globset::escape(&self.relative(&start).to_string_lossy()), rest.to_string_lossy().into_owned()];
        Some(parts.iter().filter(|part| !part.is_empty()).join("/"))
            .filter(|it| !it.is_empty())
            .unwrap_or("**".into())
    }

    fn has_a_match(&self, globs: &GlobSet) -> bool {
        let sources = self.units.iter().flat_map(|unit| unit.source.ancestors()).map(Path::to_owned);
        let others = WalkDir::new(&self.root).into_iter().flatten().map(|entry| entry.into_path());
        sources.chain(others).any(|path| globs.is_match(self.relative(&path)))
    }
}
