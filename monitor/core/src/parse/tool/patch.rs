//! The files that a patch names, in the `apply_patch` format or as a unified diff.

use super::MAX_TARGETS;
use crate::raw::RawIntent;

pub(super) fn intents(patch: &str) -> Vec<RawIntent> {
    let change = |path: &str| RawIntent::Change(Some(path.trim().to_owned()));
    let remove = |path: &str| RawIntent::Remove(Some(path.trim().to_owned()));
    let mut intents = Vec::new();
    let (mut second_last, mut last) = ("", "");
    for line in patch.lines() {
        if let Some(path) = line.strip_prefix("*** Add File: ").or_else(|| line.strip_prefix("*** Update File: ")) {
            intents.push(change(path));
        } else if let Some(path) = line.strip_prefix("*** Delete File: ") {
            intents.push(remove(path));
        } else if let (Some(old), Some(new)) =
            (last.strip_prefix("*** Update File: "), line.strip_prefix("*** Move to: "))
        {
            intents.extend([remove(old), change(new)]);
        } else if line.starts_with("@@ -")
            && let (Some(old), Some(new)) = (diff_path(second_last, "--- ", "a/"), diff_path(last, "+++ ", "b/"))
        {
            intents.push(if new == "/dev/null" { remove(old) } else { change(new) });
        }
        if intents.len() >= MAX_TARGETS {
            break;
        }
        (second_last, last) = (last, line);
    }
    intents
}

/// The path in a diff's header, without git's prefix or a time.
fn diff_path<'a>(line: &'a str, marker: &str, prefix: &str) -> Option<&'a str> {
    let path = line.strip_prefix(marker)?.split('\t').next()?;
    Some(path.strip_prefix(prefix).unwrap_or(path))
}
