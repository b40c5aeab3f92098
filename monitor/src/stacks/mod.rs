//! What the profiles have the launcher do before the command starts: read each stack's settings, and switch its
//! telemetry on. All of it is done as the caller, and is out of the command's reach afterwards.

mod settings;
mod switch;
#[cfg(test)]
mod tests;

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use eyewit_core::{profile::Profiles, raw::RawSetup};
use serde::{Deserialize, Serialize};

pub use self::switch::Switch;
use crate::control::Request;

/// For the witness.
#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    /// The texts of the user's own profiles.
    profiles: Vec<String>,
    folders: Vec<(String, PathBuf)>,
    configured: Vec<(String, settings::Entry)>,
    /// How to have the command's stacks report their arguments, for the report to say if they do not.
    pub advice: Vec<String>,
}

/// The command as it is about to be launched.
pub struct Surroundings<'a> {
    command: &'a [OsString],
    /// Its program, with links resolved.
    program: PathBuf,
    workspace: PathBuf,
    variables: Vec<(String, String)>,
    /// Whether its telemetry is relayed anywhere.
    is_relayed: bool,
}

pub fn prepare(own_profiles: Option<&Path>, surroundings: &Surroundings) -> Result<(Setup, Switch)> {
    let (paths, texts): (Vec<_>, Vec<_>) = own_profiles.map(read_folder).transpose()?.into_iter().flatten().unzip();
    let profiles = Profiles::with(&texts).map_err(|error| {
        let place = error.index.map(|index| &*paths[index]).or(own_profiles).unwrap_or(Path::new("eyewit"));
        anyhow!("cannot use the profiles: {}: {}\ndocs/judging.md gives the format.", place.display(), error.message)
    })?;
    let mut setup = Setup { profiles: texts, folders: folders(&profiles, surroundings), ..Setup::default() };
    let mut switch = Switch::default();
    for profile in profiles.iter() {
        let found = settings::read(profile, &setup.folders, &surroundings.workspace);
        setup.configured.extend(found.entries.into_iter().map(|entry| (profile.name.clone(), entry)));
        if let Some(how) =
            profile.telemetry.as_ref().filter(|_| profile.is_for(&surroundings.program.to_string_lossy()))
        {
            switch.consider(how, found.may_set_telemetry, surroundings);
            setup.advice.push(how.advice.clone());
        }
    }
    Ok((setup, switch))
}

impl Setup {
    pub fn profiles(&self) -> Result<Profiles> {
        Profiles::with(&self.profiles).map_err(|error| anyhow!(error.message))
    }

    pub fn raw(&self) -> RawSetup {
        let folders = self.folders.iter().map(|(name, path)| (name.clone(), path.as_os_str().as_bytes().to_vec()));
        let configured = self.configured.iter().filter_map(|(profile, entry)| Some((profile.clone(), entry.raw()?)));
        RawSetup { folders: folders.collect(), configured: configured.collect() }
    }
}

impl<'a> Surroundings<'a> {
    pub fn of(command: &'a [OsString], program: &Path, request: &Request) -> Self {
        let texts = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self {
            command,
            program: fs::canonicalize(program).unwrap_or_else(|_| program.to_owned()),
            workspace: OsStr::from_bytes(&request.folder).into(),
            variables: texts.collect(),
            is_relayed: request.upstreams.is_any(),
        }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().find(|(known, value)| known == name && !value.is_empty()).map(|(_, value)| &**value)
    }
}

fn read_folder(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let unreadable = |path: &Path| format!("cannot read the profiles at {}", path.display());
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.with_context(|| unreadable(folder))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml"));
    paths.sort();
    paths
        .into_iter()
        .map(|path| fs::read_to_string(&path).with_context(|| unreadable(&path)).map(|text| (path, text)))
        .collect()
}

/// As the kernel will spell them, with links resolved.
fn folders(profiles: &Profiles, surroundings: &Surroundings) -> Vec<(String, PathBuf)> {
    let mut folders = vec![("WORKSPACE".to_owned(), surroundings.workspace.clone())];
    let defined = profiles.iter().flat_map(|profile| &profile.folders).map(|(name, default)| (&**name, &**default));
    for (name, default) in [("HOME", ""), ("TMPDIR", "/tmp")].into_iter().chain(defined) {
        let path = surroundings.variable(name).map(PathBuf::from).or_else(|| expand(default, &folders));
        if let Some(path) = path.filter(|path| path.is_absolute()) {
            folders.push((name.to_owned(), fs::canonicalize(&path).unwrap_or(path)));
        }
    }
    folders
}

/// `None` if it starts at a folder that is not set.
fn expand(path: &str, folders: &[(String, PathBuf)]) -> Option<PathBuf> {
    let Some(named) = path.strip_prefix('$') else { return Some(path.into()) };
    let (name, below) = named.split_once('/').unwrap_or((named, ""));
    folders.iter().find(|(known, _)| known == name).map(|(_, folder)| folder.join(below))
}
