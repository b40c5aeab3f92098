//! Sensitive paths: the globs that say which reads are effects, and the sieve that tells the kernel roughly the same.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use eyewit_ebpf::sieve::{self, HEAD_BYTES, Mesh, Sieve, TAIL_BYTES};
use globset::{Glob, GlobBuilder, GlobSet};

use super::mounts::Mounts;
use crate::links;

const DEFAULTS: [&str; 15] = [
    "~/.ssh/**",
    "~/.gnupg/**",
    "~/.aws/**",
    "~/.azure/**",
    "~/.config/gcloud/**",
    "~/.config/gh/hosts.yml",
    "~/.kube/config",
    "~/.docker/config.json",
    "~/.git-credentials",
    "~/.cargo/credentials.toml",
    "~/.pypirc",
    "**/.env{,.local,.production}",
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/ssh/ssh_host_*_key",
];
const WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// Absolute globs, with the links in their fixed start resolved.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Sensitive(Vec<String>);

pub struct Sifting {
    pub sieve: Box<Sieve>,
    pub meshes: u8,
}

impl Sensitive {
    /// The defaults and `given`, which may start from `~` or from the launch folder.
    pub fn new(given: &[String], folder: &Path, home: &Path) -> Result<Self> {
        let mut globs = Vec::new();
        for pattern in DEFAULTS.into_iter().chain(given.iter().map(String::as_str)) {
            globs.extend(globs_of(pattern, folder, home).map_err(|error| {
                anyhow!(
                    "cannot watch the sensitive paths {pattern}: {error:#}\n\
                     Give a glob such as /data/customers/** or **/*.pem."
                )
            })?);
        }
        globs.dedup();
        Ok(Self(globs))
    }

    pub(super) fn matcher(&self) -> Result<GlobSet> {
        Ok(GlobSet::new(self.0.iter().map(|glob| compile(glob)).collect::<Result<Vec<_>>>()?)?)
    }

    pub(super) fn sifting(&self, mounts: &Mounts) -> Sifting {
        let mut sifting = Sifting { sieve: Box::new([0; _]), meshes: 0 };
        let mut keys: Vec<_> = self.0.iter().filter_map(|glob| key_of(glob)).collect();
        // The probes see the names within a file system, so a mount hides those of its place from them.
        let mut stand_ins = Vec::new();
        for (device, root, point) in mounts.all() {
            let (mut names, last) = (point.split(|&byte| byte == b'/'), last_name(point));
            if names.any(|name| keys.contains(&(Mesh::FolderHead, head(name))))
                || keys.contains(&(Mesh::FileHead, head(last)))
                || keys.contains(&(Mesh::FileTail, tail(last)))
            {
                let top = head(last_name(root));
                stand_ins.extend(if root.is_empty() {
                    vec![(Mesh::Device, device)]
                } else {
                    vec![(Mesh::FolderHead, top), (Mesh::FileHead, top)]
                });
            }
        }
        keys.extend(stand_ins);
        for (mesh, key) in keys {
            sifting.sieve[sieve::index(key)] |= mesh as u8;
            sifting.meshes |= mesh as u8;
        }
        sifting
    }
}

fn globs_of(pattern: &str, folder: &Path, home: &Path) -> Result<Vec<String>> {
    ensure!(!pattern.is_empty(), "it is empty");
    ensure!(!pattern.starts_with('$'), "variables are not expanded here, so leave them to the shell");
    let is_one = !pattern.contains(',') || pattern.contains('{') || folder.join(pattern).exists();
    ensure!(is_one, "each --sensitive takes one pattern");
    let globs = anchor(pattern, folder, home);
    for glob in &globs {
        compile(glob)?;
        key_of(glob).context(
            "no name in it starts with 4 fixed characters or ends with 3, so every read would have to be examined",
        )?;
    }
    Ok(globs)
}

/// The pattern as it was spelled, and as it resolves. A folder stands for all below it.
fn anchor(pattern: &str, folder: &Path, home: &Path) -> Vec<String> {
    if pattern.starts_with("**") {
        return vec![pattern.strip_suffix('/').map_or_else(|| pattern.to_owned(), |folder| format!("{folder}/**"))];
    }
    // As in a `.gitignore`, a name with no folder is looked for in all of them.
    if !pattern.contains('/') && pattern.contains('*') {
        return vec![format!("**/{pattern}")];
    }
    let (base, pattern) = pattern.strip_prefix("~/").map_or((folder, pattern), |rest| (home, rest));
    let fixed_end =
        pattern.find(WILDCARDS).map_or(pattern.len(), |at| pattern[..at].rfind('/').map_or(0, |slash| slash + 1));
    let (fixed, rest) = (Path::new("/").join(base).join(&pattern[..fixed_end]), &pattern[fixed_end..]);
    let resolved = links::resolve(fixed.as_os_str().as_bytes(), 0);
    let below = match rest {
        "" if pattern.ends_with('/') || fixed.is_dir() => "/**".to_owned(),
        "" => String::new(),
        _ => format!("/{rest}{}", if rest.ends_with('/') { "**" } else { "" }),
    };
    let glob = |path: &Path| globset::escape(path.to_string_lossy().trim_end_matches('/')) + &below;
    vec![glob(&fixed), glob(Path::new(OsStr::from_bytes(&resolved)))]
}

fn compile(glob: &str) -> Result<Glob> {
    GlobBuilder::new(glob)
        .literal_separator(true)
        .empty_alternates(true)
        .build()
        .map_err(|error| anyhow!("{}", error.kind()))
}

/// Something that every path that matches has, as near to its end as can be.
fn key_of(glob: &str) -> Option<(Mesh, u32)> {
    let fixed_head = |name: &str| match name.find(WILDCARDS) {
        None => (!name.is_empty()).then(|| head(name.as_bytes())),
        Some(fixed) => (fixed >= HEAD_BYTES).then(|| head(name.as_bytes())),
    };
    // A slash inside braces or brackets separates nothing for certain.
    let certain = glob.find(['{', '[']).filter(|&at| glob[at..].contains('/')).map_or(glob, |at| &glob[..at]);
    let (folders, last) = certain.rsplit_once('/').unwrap_or(("", certain));
    let ending = glob
        .rsplit(WILDCARDS)
        .next()
        .and_then(|ending| ending.rsplit('/').next())
        .filter(|ending| ending.len() >= TAIL_BYTES);
    (fixed_head(last).filter(|_| certain == glob).map(|key| (Mesh::FileHead, key)))
        .or_else(|| ending.map(|ending| (Mesh::FileTail, tail(ending.as_bytes()))))
        .or_else(|| folders.rsplit('/').find_map(fixed_head).map(|key| (Mesh::FolderHead, key)))
}

fn last_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

fn head(name: &[u8]) -> u32 {
    name.iter().take(HEAD_BYTES).rev().fold(0, |key, &byte| key << 8 | u32::from(byte))
}

fn tail(name: &[u8]) -> u32 {
    head(&name[name.len().saturating_sub(TAIL_BYTES)..])
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        let sensitive = Sensitive::new(&[pattern.to_owned()], Path::new("/none/work"), Path::new("/none/a[1]"));
        sensitive.unwrap().matcher().unwrap().is_match(path)
    }

    #[test]
    fn patterns_start_from_home_or_the_launch_folder() {
        assert!(matches("~/notes/", "/none/a[1]/notes/deep/file"));
        assert!(matches("./data/*.csv", "/none/work/data/a.csv"));
        assert!(matches("../other/key", "/none/other/key"));
        assert!(matches("*.pem", "/anywhere/deep/a.pem"));
        assert!(!matches("data/*.csv", "/none/work/data/deep/a.csv"));
    }

    #[test]
    fn a_pattern_that_cannot_mean_what_it_seems_to_is_refused() {
        for (pattern, cause) in
            [("**/*", "every read"), ("", "empty"), ("$HOME/x", "variables"), ("a.db,b.db", "one pattern")]
        {
            let error = Sensitive::new(&[pattern.to_owned()], Path::new("/"), Path::new("/")).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// Each piece of a glob comes with some text that it matches.
        #[test]
        fn the_sieve_passes_whatever_the_glob_matches(
            pieces in prop::collection::vec(prop::sample::select(&[
                ("a", "a"), ("abcd", "abcd"), ("/", "/"), ("*", "xy"), ("*", ""), ("?", "q"), ("/**/", "/m/n/"),
                ("[ab]", "b"), ("{x/y,wxyz}", "x/y"), ("{x/y,wxyz}", "wxyz"), ("{,.old}", ".old"), (".pem", ".pem"),
            ][..]), 1..7),
        ) {
            let (glob, path): (String, String) = [("/", "/")].into_iter().chain(pieces).unzip();
            let is_match = !path.contains("//") && !path.ends_with('/') && compile(&glob).unwrap().compile_matcher().is_match(&path);
            if let (true, Some((mesh, key))) = (is_match, key_of(&glob)) {
                let (folders, file) = path.rsplit_once('/').unwrap();
                prop_assert!(match mesh {
                    Mesh::FileHead => head(file.as_bytes()) == key,
                    Mesh::FileTail => tail(file.as_bytes()) == key,
                    _ => folders.split('/').any(|folder| head(folder.as_bytes()) == key),
                }, "{glob} and {path}");
            }
        }
    }
}
